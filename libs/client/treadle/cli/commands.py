"""Every command, with its arguments. The services and the embedded stack are reached by entry point."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, Typer

from treadle.cli import options


def main() -> None:
    app = Typer(
        help="Treadle: a self-hosted agent platform in which every thread is an event log.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in (demo, up, chat, ask, log, replay, serve):
        app.command()(command)
    app(prog_name="treadle")


def demo() -> None:
    """Ask a model about a real file, and kill the turn engine while it answers."""
    from treadle.cli.session import reporting_failures
    from treadle.demo.story import run_demo

    with reporting_failures():
        run_demo()


def up(
    port: Annotated[int | None, Option(min=0, max=65535, help="The gateway's port; 0 picks a free one.")] = None,
    data: Annotated[Path, Option(file_okay=False, help="Where everything is kept.")] = options.DEFAULT_DATA,
    config: Annotated[Path | None, Option(exists=True, dir_okay=False, help="A settings file.")] = None,
) -> None:
    """Run everything on this machine, in the foreground."""
    run_stack = entry_points(group="treadle.stack")["up"].load()
    raise Exit(run_stack(port=port, data=data, config=config))


def chat(
    conversation: options.ConversationId = None,
    files: options.Files = None,
    name: options.TableName = None,
    encoding: options.Encoding = None,
    decimal: options.DecimalMark = None,
    date_order: options.DateOrder = None,
    as_json: options.AsJson = False,
) -> None:
    """Talk, a line at a time. Ctrl-C cancels a turn, and Ctrl-D leaves."""
    from treadle.cli import session, talking

    uploads = talking.Uploads(files or [], name, encoding, decimal, date_order)
    session.run(lambda client: talking.chat(client, conversation, uploads, as_json=as_json))


def ask(
    question: str,
    conversation: options.ConversationId = None,
    files: options.Files = None,
    name: options.TableName = None,
    encoding: options.Encoding = None,
    decimal: options.DecimalMark = None,
    date_order: options.DateOrder = None,
    as_json: options.AsJson = False,
) -> None:
    """Ask one question, and print the answer."""
    from treadle.cli import session, talking

    uploads = talking.Uploads(files or [], name, encoding, decimal, date_order)
    session.run(lambda client: talking.ask(client, conversation, uploads, question, as_json=as_json))


def log(
    thread: options.ThreadId,
    follow: Annotated[bool, Option("--follow", help="Wait for more, until Ctrl-C.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Print a thread's events."""
    from treadle.cli import inspecting, session

    session.run(lambda client: inspecting.print_log(client, thread, follow=follow, as_json=as_json))


def replay(
    thread: options.ThreadId,
    at: Annotated[int | None, Option(min=0, metavar="N", help="Stop after this event.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Rebuild a thread's state, frames and model requests from its log, calling no model or tool."""
    from treadle.cli import inspecting, session

    session.run(lambda client: inspecting.print_replay(client, thread, at, as_json=as_json))


def serve(name: Annotated[str, Argument(help="The service, such as gateway or turns.")]) -> None:
    """Run one service, against the servers that its settings name."""
    services = entry_points(group="treadle.services")
    if name not in services.names:
        raise BadParameter(f"There is no service {name!r}. Choose from: {', '.join(sorted(services.names))}.")
    services[name].load()()
