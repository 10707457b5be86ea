"""The path to any provider by name, through LiteLLM."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from copy import deepcopy
from typing import Any

from treadle_contracts.models import ModelChoice
from treadle_contracts.values import Json
from treadle_runtime.litellm_import import import_litellm
from treadle_turns.models.failures import ModelFailure, refusal


class ProviderPath:
    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._import: asyncio.Task[Any] | None = None

    async def load(self) -> Any:
        """LiteLLM takes seconds and hundreds of megabytes to import, so only those who use it pay, and only once."""
        self._import = self._import or asyncio.create_task(asyncio.to_thread(_import_litellm))
        return await asyncio.shield(self._import)

    async def stream(self, model: ModelChoice, body: Json, key: str | None) -> AsyncGenerator[list[Json]]:
        litellm = await self.load()
        options = {"model": model.name, "api_base": model.url, "api_key": key, "timeout": self._timeout_seconds}
        try:
            # LiteLLM changes messages in place, and these are shared with the conversation's later requests.
            stream = await litellm.acompletion(
                **deepcopy(body) | options, num_retries=0, max_retries=0, drop_params=True
            )
        except Exception as error:
            raise _failure(error, streaming=False) from error
        try:
            async for chunk in stream:
                yield [_as_sent(chunk.model_dump(exclude_none=True, warnings=False), stream)]
        except Exception as error:
            raise _failure(error, streaming=True) from error
        finally:
            await stream.aclose()


def _import_litellm() -> Any:
    litellm = import_litellm()
    # Much of it is imported by the first call, which is better made here than on the event loop.
    list(litellm.completion("openai/none", [{"role": "user", "content": "."}], mock_response=".", stream=True))
    return litellm


def _as_sent(chunk: Json, stream: Any) -> Json:
    """Take out what LiteLLM adds: `stop` at the end of a stream that was cut, and copies of the reasoning."""
    for choice in chunk.get("choices", ()):
        if not (
            stream.received_finish_reason or stream.intermittent_finish_reason or stream.received_any_finish_reason
        ):
            choice.pop("finish_reason", None)
        fields = choice.get("delta", {}).get("provider_specific_fields", {})
        for copied in ("thinking_blocks", "reasoning_content"):
            fields.pop(copied, None)
    return chunk


def _failure(error: Exception, *, streaming: bool) -> ModelFailure:
    """LiteLLM gives a status even to errors that had none, so the errors behind its own are asked first."""
    causes = list(_causes(error))
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    if kinds & {"TimeoutException", "TimeoutError"}:
        return ModelFailure("timeout")
    if kinds & {"TransportError", "ClientConnectionError", "ClientPayloadError"}:
        return ModelFailure("cut_stream" if streaming else "unreachable", str(causes[-1]))
    if "StopAsyncIteration" in kinds:
        return ModelFailure("cut_stream", "the stream ended with no finish reason")
    said = str(getattr(error, "original_exception", None) or error).partition("\nTraceback")[0]
    status = getattr(error, "status_code", None)
    headers = getattr(error, "litellm_response_headers", None) or {}
    return refusal(status if isinstance(status, int) else 500, said, headers.get("retry-after"))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
