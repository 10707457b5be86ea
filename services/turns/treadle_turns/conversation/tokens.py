"""What a message weighs against the history's budget."""

from treadle_contracts.models import ChatMessage

BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1000


def tokens(message: ChatMessage) -> int:
    """An estimate that needs no tokenizer, so that it is the same on every replica and in every replay."""
    size = len(message.text.encode())
    if message.role == "assistant":
        size += sum(len(call.name) + len(call.arguments.encode()) for call in message.calls)
    images = len(message.images) if message.role == "user" else 0
    return size // BYTES_PER_TOKEN + 4 + images * TOKENS_PER_IMAGE
