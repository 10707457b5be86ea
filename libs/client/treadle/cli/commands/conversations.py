"""`treadle conversations`."""

from typing import Annotated

from typer import Argument, Option

from treadle.cli.options import ConversationId, Limit
from treadle.cli.output import Output
from treadle.cli.questions import confirm_erasure
from treadle.sdk import Client
from treadle.terminal.amounts import moment
from treadle.terminal.errors import CommandError
from treadle.terminal.history import show_message, show_session
from treadle_contracts.conversations.events import Rating
from treadle_contracts.conversations.views import ConversationSummary, Message

TurnId = Annotated[str | None, Option(metavar="ID", help="The turn. By default the latest.")]


async def list_(client: Client, output: Output, limit: Limit = 50) -> None:
    """List your conversations, latest activity first."""
    await output.list(client.conversations.list(), _row, limit)


async def search(
    client: Client,
    output: Output,
    words: Annotated[str, Argument(help='Words, "phrases", or, and -words to leave out.')],
    limit: Limit = 50,
) -> None:
    """Find your conversations by what was said in them."""
    found = client.conversations.list(search=words)
    await output.list(found, lambda each: _row(each, title_width=30) | {"match": each.snippet or ""}, limit)


async def show(client: Client, output: Output, conversation: ConversationId, limit: Limit = 50) -> None:
    """Print the latest messages, with their calls, cards and pending approvals."""
    messages, before = list[Message](), None
    while len(messages) < limit:
        page = await client.conversations.history(conversation, limit=min(limit - len(messages), 1000), before=before)
        messages[:0] = page.items
        if not (before := page.next_cursor):
            break
    if before:
        output.note(f"These are the latest {limit}. --limit shows more.")
    for message in messages:
        output.show(message, show_message)


async def session(client: Client, output: Output, conversation: ConversationId) -> None:
    """Show a conversation's working memory: its goal, plan, datasets and failed approaches."""
    output.show(await client.conversations.session(conversation), show_session)


async def cancel(client: Client, output: Output, conversation: ConversationId, turn: TurnId = None) -> None:
    """Cancel a turn. One that has ended stays as it ended."""
    turn_id = (await client.conversations.cancel(conversation, turn)).turn_id
    output.confirm(
        f"Asked to cancel {turn_id or 'the latest turn, if there is one'}.", id=conversation, turn_id=turn_id
    )


async def rename(client: Client, output: Output, conversation: ConversationId, title: str) -> None:
    """Give a conversation a title."""
    await client.conversations.rename(conversation, title)
    output.confirm(f"Renamed {conversation}.", id=conversation, title=title)


async def rate(
    client: Client,
    output: Output,
    conversation: ConversationId,
    rating: Annotated[Rating, Argument()],
    turn: TurnId = None,
    comment: Annotated[str | None, Option(help="Why.")] = None,
) -> None:
    """Rate an answer."""
    if not turn:
        if not (latest := (await client.conversations.history(conversation, limit=1)).items):
            raise CommandError(f"{conversation} has no answer to rate yet.")
        turn = latest[-1].turn_id
    await client.conversations.rate(conversation, turn, rating, comment=comment)
    output.confirm(f"Rated {turn} {rating}.", id=conversation, turn_id=turn, rating=rating)


async def erase(
    client: Client,
    output: Output,
    conversation: ConversationId,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase a conversation and its delegates for good. Its forks stay whole."""
    if not yes:
        confirm_erasure(output.activity, (await client.conversations.get(conversation)).title or conversation)
    await client.conversations.erase(conversation)
    output.confirm(f"Erased {conversation}.", id=conversation, erased=True)


def _row(conversation: ConversationSummary, title_width: int | None = None) -> dict[str, str]:
    title = (conversation.title or "")[:title_width]
    return {"id": conversation.id, "active": moment(conversation.active_at), "title": title}
