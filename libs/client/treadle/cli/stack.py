"""The commands that run Treadle itself. They reach the services and the embedded stack by entry point."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path(".treadle")


def up(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The gateway's port; 0 picks a free one.", show_default=False)
    ] = None,
    data: Annotated[Path, typer.Option(file_okay=False, help="Where everything is kept.")] = DEFAULT_DATA,
    config: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A settings file.")] = None,
) -> None:
    """Run everything on this machine, in the foreground."""
    run_stack = entry_points(group="treadle.stack")["up"].load()
    raise typer.Exit(run_stack(port=port, data=data, config=config))


def serve(name: Annotated[str, typer.Argument(help="The service, such as gateway or turns.")]) -> None:
    """Run one service, against the servers that its settings name."""
    services = entry_points(group="treadle.services")
    if name not in services.names:
        raise typer.BadParameter(f"There is no service {name!r}. Choose from: {', '.join(sorted(services.names))}.")
    services[name].load()()
