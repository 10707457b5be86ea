"""Trace context that rides on every message, and logs that name it."""

import logging
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import DEFAULT_OFF
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PROPAGATOR = TraceContextTextMapPropagator()
_TRACER = trace.get_tracer("treadle")


def start_telemetry(service: str, log_level: str) -> None:
    """Spans are exported only where OpenTelemetry's own variables name an endpoint."""
    exports = os.environ.keys() & {"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"}
    sampler = None if exports else DEFAULT_OFF  # A span that is not recorded still has its ids, and costs far less.
    provider = TracerProvider(sampler, Resource.create({"service.name": f"treadle-{service}"}))
    if exports:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)

    handler = logging.StreamHandler()
    handler.addFilter(_name_trace)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s%(trace)s: %(message)s"))
    logging.basicConfig(level=log_level.upper(), handlers=[handler], force=True)


def span(name: str, headers: Mapping[str, str] | None) -> AbstractContextManager[trace.Span]:
    """Continue the trace of the message or request that has these headers."""
    return _TRACER.start_as_current_span(name, context=_PROPAGATOR.extract(headers or {}))


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    _PROPAGATOR.inject(headers)
    return headers


def _name_trace(record: logging.LogRecord) -> bool:
    context = trace.get_current_span().get_span_context()
    record.trace = f" trace={context.trace_id:032x}" if context.is_valid else ""
    return True
