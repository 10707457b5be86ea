"""Why a call to a model failed, as a code that the rules act on and a message that a person can."""

import json
import math
import os
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from treadle_contracts.models import ModelChoice, ModelErrorCode
from treadle_contracts.values import storable

MAX_DETAIL_CHARACTERS = 600

_TOO_LONG = re.compile(
    r"context[ _-]?(length|window|size)|(prompt|input) is too long|maximum (prompt length|number of tokens allowed)",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_WORDING: dict[ModelErrorCode, tuple[str, str]] = {
    "unreachable": ("could not be reached", "Check that it is running and that TREADLE_MODEL_URL is right."),
    "timeout": ("went silent", "If it is only slow, raise TREADLE_MODEL_TIMEOUT_SECONDS."),
    "rate_limited": ("is over its rate limit or quota", "Try again later, or raise the limit with the provider."),
    "server_error": ("failed", "Try again, and check the provider's status if it goes on."),
    "cut_stream": ("broke off its reply", "Try again, and check any proxy on the way if it goes on."),
    "empty_reply": ("replied with nothing", "Try again, or reword the message."),
    "unauthorized": ("refused the key", "Check the provider's key, or the one that TREADLE_MODEL_SECRET names."),
    "context_length": ("cannot hold this conversation", "Start a new one, or choose a model with a larger context."),
    "bad_request": ("refused the request", "Reword the message, or check TREADLE_MODEL and TREADLE_MODEL_URL."),
    "misconfigured": ("cannot take the request", "Check TREADLE_MODEL and TREADLE_MODEL_URL."),
}


class ModelFailure(Exception):
    """Raised on either path, and turned into a `ModelErred` before it leaves this package."""

    def __init__(self, code: ModelErrorCode, detail: str = "", retry_after_seconds: float | None = None) -> None:
        super().__init__(detail)
        self.code, self.detail, self.retry_after_seconds = code, detail, retry_after_seconds

    def explain(self, model: ModelChoice, key: str | None) -> str:
        """Providers echo keys in their errors, and this message goes into the log, so it is redacted."""
        happened, advice = _WORDING[self.code]
        address = urlsplit(model.url or "")
        where = f" at {address.netloc.rpartition('@')[2]}" if model.url else ""
        detail = " ".join(_redacted(self.detail, key, address.password, address.query).split())
        detail = storable(detail[:MAX_DETAIL_CHARACTERS]).rstrip(".")
        return f"The model {model.name}{where} {happened}{f': {detail}' if detail else ''}. {advice}"


def refusal(status: int, said: str, retry_after: str | None = None) -> ModelFailure:
    """The failure that an HTTP status and the text that came with it stand for."""
    code: ModelErrorCode
    if status in {401, 403}:
        code = "unauthorized"
    elif status == 429:
        code = "rate_limited"
    elif status == 413 or _TOO_LONG.search(said):
        code = "context_length"
    elif status in {408, 504}:
        code = "timeout"
    elif status == 409 or status >= 500:
        code = "server_error"
    else:
        code = "bad_request" if status in {400, 422} else "misconfigured"
    return ModelFailure(code, f"{_message_in(said)} (HTTP {status})", _seconds(retry_after))


def error_frame(error: Any) -> ModelFailure:
    """An error that came inside a stream, after the status line had promised success."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return refusal(int(code) if re.fullmatch("[45][0-9][0-9]", code) else 500, json.dumps({"error": error}))


def _message_in(said: str) -> str:
    try:
        parsed = json.loads(said)
    except (RecursionError, ValueError):
        return said
    match parsed:
        case {"error": {"message": str(message)} | str(message)} | {"message": str(message)} | {"detail": str(message)}:
            return message
    return said


def _seconds(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            due = parsedate_to_datetime(retry_after)
        except (OverflowError, ValueError):
            return None
        seconds = (due.replace(tzinfo=due.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return max(seconds, 0) if math.isfinite(seconds) else None


def _redacted(text: str, *secrets: str | None) -> str:
    # Given no key, LiteLLM takes one from the environment, and does not say which.
    ambient = [value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8]
    for secret in sorted(filter(None, [*secrets, *ambient]), key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text
