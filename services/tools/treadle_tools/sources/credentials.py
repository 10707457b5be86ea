"""Puts a secret into requests, and takes it out of whatever comes back."""

import html
import json
import re
from base64 import b64encode
from dataclasses import dataclass, field, replace
from typing import Any, Self

from treadle_contracts.sources.definitions import Auth
from treadle_tools.sources.requests import Request

MASK = "[secret]"


@dataclass(frozen=True, repr=False)
class Redactor:
    pattern: re.Pattern[str] | None = None

    @classmethod
    def of(cls, *secrets: str) -> Self:
        """Knows each one as it is, escaped for a URL, JSON or HTML, and in base64."""
        forms = {*secrets, *(b64encode(secret.encode()).decode().rstrip("=") for secret in secrets)}
        return cls(re.compile("|".join("".join(map(_spellings, form)) for form in sorted(forms, key=len)[::-1])))

    def finds(self, text: str) -> bool:
        return bool(self.pattern and self.pattern.search(text))

    def text(self, text: str) -> str:
        return self.pattern.sub(MASK, text) if self.pattern else text

    def value(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.value(item) for item in value]
            case dict():
                return {self.text(key): self.value(item) for key, item in value.items()}
        return MASK if isinstance(value, int | float) and self.finds(str(value)) else value


def _spellings(character: str) -> str:
    code, percent = ord(character), "".join(f"%(?:25)?{byte:02x}" for byte in character.encode())
    plain = {character, html.escape(character), json.dumps(character)[1:-1], {"/": r"\/", " ": "+"}.get(character)}
    escaped = rf"(?i:{percent}|\\u{code:04x}|&#0*{code};|&#x0*{code:x};)"
    return f"(?:{'|'.join([escaped, *map(re.escape, sorted(filter(None, plain), key=len, reverse=True))])})"


@dataclass(frozen=True, kw_only=True, repr=False)
class Credentials:
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    redactor: Redactor = field(default_factory=Redactor)

    @classmethod
    def of(cls, auth: Auth, secret: str) -> Self:
        redactor = Redactor.of(secret)
        match auth.type:
            case "bearer":
                return cls(headers={"Authorization": f"Bearer {secret}"}, redactor=redactor)
            case "header":
                return cls(headers={str(auth.name): auth.prefix + secret}, redactor=redactor)
            case "query":
                return cls(query={str(auth.name): secret}, redactor=redactor)
            case "basic":
                pair = f"{auth.username}:{secret}" if auth.username else f"{secret}:"
                token = b64encode(pair.encode()).decode()
                return cls(headers={"Authorization": f"Basic {token}"}, redactor=Redactor.of(secret, token.rstrip("=")))

    def sign(self, request: Request) -> Request:
        url = request.url.update_query(self.query) if self.query else request.url
        return replace(request, url=url, headers=request.headers | self.headers)
