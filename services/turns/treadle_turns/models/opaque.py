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


def merge(fields: Json, name: str, piece: Any) -> int:
    """Add a streamed piece to `fields[name]`, so that it ends as it would be in a reply that was not streamed.

    Returns about how many characters that adds.
    """
    match fields.get(name), piece:
        case dict(held), dict():
            return sum(merge(held, key, value) for key, value in piece.items())
        case _, list():
            blocks = fields.setdefault(name, [])
            return sum(_add_block(blocks, block) for block in piece)
        case _, None:
            return 0
    fields[name] = piece
    return len(str(piece))


def _add_block(blocks: list[Any], piece: Any) -> int:
    """A block of reasoning streams as many, the last of which has the signature of their joined text."""
    if not (blocks and _continues(blocks[-1], piece)):
        blocks.append(piece)
        return len(str(piece))
    block, text = blocks[-1], _STREAMED_TEXT[piece["type"]]
    before, more = block.get(text) or "", piece.get(text) or ""
    if piece.get("signature") and more == before:
        more = ""  # The signed piece repeats the whole text.
    block |= {key: value for key, value in piece.items() if value} | {text: before + more}
    return len(more)


def _continues(block: Any, piece: Any) -> bool:
    return (
        isinstance(block, dict)
        and isinstance(piece, dict)
        and block.get("type") in _STREAMED_TEXT
        and not block.get("signature")
        and (block["type"], block.get("index")) == (piece.get("type"), piece.get("index"))
    )
