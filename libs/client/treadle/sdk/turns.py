from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field

from treadle.sdk.streams import Frame


@dataclass(frozen=True)
class Turn:
    """A message that is stored. Its turn runs whether or not anyone reads the frames."""

    id: str
    """For a message that steers, the turn that it joined."""
    conversation_id: str
    _stream: Callable[[], AsyncGenerator[Frame]] = field(repr=False, compare=False)

    async def frames(self) -> AsyncGenerator[Frame]:
        """This turn's frames up to its `done`, with those of its delegates."""
        followed = {self.id}
        async with aclosing(self._stream()) as stream:
            async for frame in stream:
                if frame.display_id == f"{self.id}.user":
                    # Whoever steers while the turn engine is down learns only here which turn the message joined.
                    followed.add(frame.data["turn_id"])
                if frame.data.get("turn_id") in followed:
                    yield frame
                    if frame.type == "done" and not frame.delegate:
                        return
