"""`treadle dead`."""

from typing import Annotated

from typer import Argument, Option

from treadle.cli.options import Limit
from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.amounts import moment
from treadle_contracts.dead_letters import DeadLetter

LetterId = Annotated[int, Argument(metavar="LETTER", help="The dead letter's id.")]


async def list_(
    client: Client,
    output: Output,
    tenant: Annotated[str | None, Option(help="Only this tenant's.")] = None,
    limit: Limit = 50,
) -> None:
    """List what kept failing, oldest first."""
    await output.list(client.dead_letters.list(tenant=tenant), _row, limit)


async def show(client: Client, output: Output, letter: LetterId) -> None:
    """Show a dead letter, with its message."""
    found = await client.dead_letters.get(letter)
    output.show(found, lambda screen, _: screen.fields(found.model_dump(mode="json")))


async def retry(
    client: Client,
    output: Output,
    letter: LetterId,
    even_if_repeated: Annotated[
        bool, Option("--even-if-repeated", help="Also a call that is not idempotent, and may have happened.")
    ] = False,
) -> None:
    """Ask for a dead letter's work again, and remove the letter."""
    retried = await client.dead_letters.retry(letter, even_if_repeated=even_if_repeated)
    output.show(retried, lambda screen, _: screen.line(f"Retried in {retried.job_id or retried.thread_id}."))


async def discard(client: Client, output: Output, letter: LetterId) -> None:
    """Remove a dead letter, and leave its work undone."""
    await client.dead_letters.discard(letter)
    output.confirm(f"Discarded {letter}.", id=letter, discarded=True)


def _row(letter: DeadLetter) -> dict[str, str]:
    where = {"tenant": letter.tenant, "kind": letter.kind}
    return {"id": str(letter.id), "at": moment(letter.at), **where, "reason": letter.reason}
