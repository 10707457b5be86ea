"""Fields of a reply, such as signed reasoning, that its provider wants back in the next request.

Only those known to be wanted are kept, because providers refuse some of the very fields that they send.
"""

from typing import Any

from treadle_contracts.values import Json

OPAQUE_FIELDS = frozenset({
    "extra_content", "provider_specific_fields", "reasoning_details", "reasoning_items", "reasoning_opaque",
    "thinking_blocks", "thought_signature",
})  # fmt: skip

_STREAMED_TEXT = {"thinking": "thinking", "reasoning.text": "text", "reasoning.summary": "summary"}


def merge(fields: Json, name: str, piece: Any) -> None:
    """Add a streamed piece to `fields[name]`, so that it ends as it would be in a reply that was not streamed."""
    match fields.get(name), piece:
        case dict(held), dict():
            for key, value in piece.items():
                merge(held, key, value)
        case _, list():
            blocks = fields.setdefault(name, [])
            for block in piece:
                if not (blocks and _extend(blocks[-1], block)):
                    blocks.append(block)
        case _ if piece is not None:
            fields[name] = piece


def _extend(block: Any, piece: Any) -> bool:
    """A block of reasoning streams as many, the last of which has the signature of their joined text."""
    if not (isinstance(block, dict) and isinstance(piece, dict)) or block.get("signature"):
        return False
    text = _STREAMED_TEXT.get(block.get("type", ""))
    if text is None or (block["type"], block.get("index")) != (piece.get("type"), piece.get("index")):
        return False
    before, more = block.get(text) or "", piece.get(text) or ""
    repeats_it_all = piece.get("signature") and more == before
    block |= {key: value for key, value in piece.items() if value} | {text: before if repeats_it_all else before + more}
    return True
