"""`treadle ask` and `treadle chat`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from treadle.cli.interrupts import first_interrupt, read_line
from treadle.sdk import Client, TreadleError, Turn
from treadle.terminal.answers import Answer
from treadle.terminal.errors import CommandError
from treadle.terminal.screen import Screen
from treadle.terminal.transcript import Transcript


@dataclass(frozen=True)
class Uploads:
    files: Sequence[Path]
    name: str | None
    encoding: str | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None


async def ask(client: Client, conversation_id: str | None, uploads: Uploads, question: str, *, as_json: bool) -> None:
    if not question.strip():
        raise CommandError('The question is blank. Give one, as in: treadle ask "How many rows are there?"')
    talk = await _Talk.begin(client, conversation_id, uploads, as_json=as_json)
    if shortfall := (await talk.take_turn(question)).shortfall:
        raise CommandError(shortfall)


async def chat(client: Client, conversation_id: str | None, uploads: Uploads, *, as_json: bool) -> None:
    talk = await _Talk.begin(client, conversation_id, uploads, as_json=as_json)
    failures = 0
    while (line := read_line()) is not None:
        if line.strip():
            answer = await talk.take_turn(line)
            failures += answer.error is not None
            if answer.shortfall:
                talk.transcript.note(answer.shortfall, "red")
    talk.transcript.note(f"To carry on: treadle chat --conversation {talk.conversation_id}")
    if failures:
        raise CommandError(f"{failures} of the turns failed.")


class _Talk:
    def __init__(self, client: Client, conversation_id: str, *, as_json: bool) -> None:
        self._client, self._as_json, self._out = client, as_json, Screen()
        self.conversation_id = conversation_id
        self.transcript = Transcript(self._out, Screen(stderr=True), live=self._out.is_terminal)

    @classmethod
    async def begin(cls, client: Client, conversation_id: str | None, uploads: Uploads, *, as_json: bool) -> "_Talk":
        if uploads.name and len(uploads.files) != 1:
            raise CommandError("--name names one table, so it needs exactly one --file.")
        if conversation_id:
            await anext(client.threads.events(conversation_id), None)  # A wrong id fails before anything is typed.
        talk = cls(client, conversation_id or (await client.conversations.create()).id, as_json=as_json)
        talk.transcript.note(talk.conversation_id)
        for file in uploads.files:
            dataset = await client.datasets.upload(
                file,
                conversation_id=talk.conversation_id,
                name=uploads.name,
                encoding=uploads.encoding,
                decimal=uploads.decimal,
                date_order=uploads.date_order,
            )
            talk.transcript.show_dataset(dataset)
        return talk

    async def take_turn(self, text: str) -> Answer:
        with first_interrupt() as pressed:
            turn = await self._client.conversations.send(self.conversation_id, text)
            answer = Answer(self.conversation_id, turn.id)
            cancelling = asyncio.create_task(self._cancel_when(pressed, turn))
            try:
                async for frame in turn.frames():
                    answer.take(frame)
                    if not self._as_json:
                        self.transcript.show(frame)
            finally:
                cancelling.cancel()
        if self._as_json:
            self._out.json(answer)
        return answer

    async def _cancel_when(self, pressed: asyncio.Event, turn: Turn) -> None:
        await pressed.wait()
        self.transcript.note("Cancelling. Ctrl-C again leaves without waiting.")
        try:
            await self._client.conversations.cancel(turn.conversation_id, turn.id)
        except TreadleError as error:
            self.transcript.note(f"The turn is not cancelled: {error}", "red")
