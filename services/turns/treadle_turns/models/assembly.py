"""Builds one reply from streamed chunks. Both paths feed it, so they cannot differ in how they read a stream."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from treadle_contracts.models import AssistantMessage, RequestedCall
from treadle_contracts.values import Json, storable
from treadle_turns.models.constrained_reply import ConstrainedReply
from treadle_turns.models.failures import ModelFailure, error_frame
from treadle_turns.models.fragments import CallFragments
from treadle_turns.models.opaque import OPAQUE_FIELDS, merge
from treadle_turns.models.text import StreamedText

MAX_REPLY_CHARACTERS = 1_000_000
MAX_CALLS = 128

Part = Literal["text", "reasoning"]
OnDelta = Callable[[Part, str], None]
FinishReason = Literal["stop", "tool_calls", "length", "content_filter"]


class Assembly:
    def __init__(self, *, constrained: bool) -> None:
        self.characters = 0
        self.finish_reason: str | None = None
        self.usage: Json | None = None
        """As the provider last reported it."""
        self._text, self._reasoning = StreamedText(), StreamedText()
        self._fragments = CallFragments()
        self._opaque: Json = {}
        self._opaque_characters = 0
        self._wants_reasoning_back = False
        self._constrained = ConstrainedReply() if constrained else None

    @property
    def full(self) -> bool:
        """A reply that would never end is stopped here, and counts as cut by its length."""
        return self.characters + self._opaque_characters > MAX_REPLY_CHARACTERS or len(self._fragments) > MAX_CALLS

    def add(self, chunks: Iterable[Json], on_delta: OnDelta) -> None:
        """Chunks that arrived together make one delta, so the cost for each chunk stays small."""
        texts: list[str] = []
        thoughts: list[str] = []
        try:
            for chunk in chunks:
                self._read(chunk, texts, thoughts)
        except (AttributeError, KeyError, RecursionError, TypeError) as error:
            raise ModelFailure("server_error", f"it sent a chunk that is no chat completion ({error})") from error
        finally:
            text, thought = "".join(texts), "".join(thoughts)
            self.characters += len(text) + len(thought)
        if thought:
            _tell(on_delta, "reasoning", self._reasoning.add(thought))
        if text:
            _tell(on_delta, "text", self._text.add(self._constrained.add(text) if self._constrained else text))

    def finish(self, on_delta: OnDelta) -> tuple[AssistantMessage, FinishReason]:
        if not (self.finish_reason or self.full):
            raise ModelFailure("cut_stream", "the stream ended with no finish reason")
        calls = self._fragments.calls()[:MAX_CALLS]
        held = self._constrained.finish() if self._constrained else ""
        if isinstance(held, RequestedCall):
            calls, held = (*calls, held), ""
        _tell(on_delta, "reasoning", self._reasoning.finish())
        _tell(on_delta, "text", self._text.add(held) + self._text.finish())
        text, reasoning, fields = str(self._text), str(self._reasoning), storable(self._opaque)
        if calls and self._wants_reasoning_back and "thinking_blocks" not in fields:
            fields["reasoning_content"] = reasoning
        message = AssistantMessage(text=text, reasoning=reasoning, calls=calls, provider_fields=fields)

        if self.full or self.finish_reason in {"length", "max_tokens", "model_length"}:
            return message, "length"
        if self.finish_reason in {"content_filter", "safety", "refusal"}:
            return message, "content_filter"
        if not (calls or text.strip()):
            raise ModelFailure("empty_reply")
        return message, "tool_calls" if calls else "stop"

    def _read(self, chunk: Json, texts: list[str], thoughts: list[str]) -> None:
        if usage := chunk.get("usage"):
            self.usage = {**usage}
        if error := chunk.get("error"):
            raise error_frame(error)
        if not (choices := chunk.get("choices")):
            return
        choice = choices[0]
        if delta := choice.get("delta") or choice.get("message"):
            content = delta.get("content")
            if type(content) is str:
                texts.append(content)
            elif content:
                _sort_blocks(content, texts, thoughts)
            if len(delta) > 1 or content is None:
                self._read_beyond_content(delta, texts, thoughts)
        if reason := choice.get("finish_reason"):
            if reason == "error":
                raise error_frame(choice.get("error") or "it ended its reply with an error")
            self.finish_reason = reason.lower()

    def _read_beyond_content(self, delta: Json, texts: list[str], thoughts: list[str]) -> None:
        if isinstance(thought := delta.get("reasoning_content") or delta.get("reasoning"), str):
            thoughts.append(thought)
            # Those who name it `reasoning_content` refuse a history whose calls come without it.
            self._wants_reasoning_back |= bool(delta.get("reasoning_content"))
        if isinstance(refusal := delta.get("refusal"), str):
            texts.append(refusal)
        for fragment in delta.get("tool_calls") or ():
            self.characters += self._fragments.add(fragment)
        for name in delta:
            if name in OPAQUE_FIELDS and delta[name]:
                self._opaque_characters += merge(self._opaque, name, delta[name])


def _sort_blocks(blocks: Any, texts: list[str], thoughts: list[str]) -> None:
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                texts.append(text)
            case {"type": "thinking", "thinking": list(inner)}:
                _sort_blocks(inner, thoughts, thoughts)


def _tell(on_delta: OnDelta, part: Part, text: str) -> None:
    if text:
        on_delta(part, text)
