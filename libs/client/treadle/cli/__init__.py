"""The `treadle` command.

Every service process starts here, so a command imports what it needs only when it runs.
"""

import typer

from treadle.cli import stack


def main() -> None:
    app = typer.Typer(
        help="Treadle: a self-hosted agent platform in which every thread is an event log.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in (stack.up, stack.serve):
        app.command()(command)
    app(prog_name="treadle")
