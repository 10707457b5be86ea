"""`treadle jobs`."""

from typing import Annotated

from pydantic import TypeAdapter, ValidationError
from typer import Argument, BadParameter, Exit, Option

from treadle.cli.options import Limit
from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.activity import describe_progress
from treadle.terminal.amounts import moment
from treadle.terminal.screen import Screen
from treadle_contracts.jobs import Job
from treadle_contracts.rendering import render_result
from treadle_contracts.values import Json

JobId = Annotated[str, Argument(metavar="JOB", help="The job's id.")]


async def submit(
    client: Client,
    output: Output,
    tool: Annotated[str, Argument(help="The tool's name.")],
    arguments: Annotated[str, Argument(help="Its arguments, as a JSON object.")] = "{}",
    conversation: Annotated[
        str | None, Option("--conversation", "-c", metavar="ID", help="Call it on this conversation's tables.")
    ] = None,
    seconds: Annotated[
        float | None, Option("--timeout", metavar="SECONDS", help="Less run time than the tool's own limit.")
    ] = None,
    follow: Annotated[bool, Option("--wait", help="Show its progress, and then its result.")] = False,
) -> None:
    """Start a tool call, and leave it running."""
    try:
        parsed = TypeAdapter(Json).validate_json(arguments)
    except ValidationError as error:
        raise BadParameter(f"{error.errors()[0]['msg']}.", param_hint="ARGUMENTS") from error
    job = await client.jobs.submit(tool, parsed, conversation_id=conversation, timeout_seconds=seconds)
    if follow:
        output.note(job.id)
        await wait(client, output, job.id)
    else:
        output.show(job, lambda screen, _: screen.line(job.id))


async def list_(
    client: Client,
    output: Output,
    unfinished: Annotated[bool, Option("--unfinished", help="Only those that are under way.")] = False,
    limit: Limit = 50,
) -> None:
    """List your jobs and direct calls, newest first."""
    await output.list(client.jobs.list(unfinished=unfinished), _row, limit)


async def show(client: Client, output: Output, job: JobId) -> None:
    """Show a job, with its progress or its result."""
    output.show(await client.jobs.get(job), _draw)


async def wait(client: Client, output: Output, job: JobId) -> None:
    """Show a job's progress until it ends. The exit status is 1 unless it completed."""
    said = ""
    async for latest in client.jobs.watch(job):
        if not latest.result and said != (said := _state(latest)):
            output.note(said)
    output.show(latest, _draw)
    if latest.status != "completed":
        raise Exit(1)


async def cancel(client: Client, output: Output, job: JobId) -> None:
    """Stop a job that is queued, running or awaiting approval."""
    await client.jobs.cancel(job)
    output.confirm(f"Cancelled {job}.", id=job, cancelled=True)


def _state(job: Job) -> str:
    return describe_progress(job.progress) if job.progress else job.status.replace("_", " ")


def _row(job: Job) -> dict[str, str]:
    return {"id": job.id, "tool": job.tool, "submitted": moment(job.submitted_at), "status": _state(job)}


def _draw(screen: Screen, job: Job) -> None:
    screen.fields(_row(job) | {"conversation": job.conversation_id, "call": job.call_id})
    if job.result:
        screen.line(render_result(job.result))
