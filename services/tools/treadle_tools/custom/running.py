"""One call of a custom tool's function."""

import asyncio
import inspect
import logging
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from treadle_contracts.custom_tools import Context, CustomTool
from treadle_contracts.progress import Display
from treadle_contracts.tools import Err, Hint, Ok
from treadle_runtime.secrets import MissingSecret, Scrubber, Secrets
from treadle_runtime.tools import ToolContext
from treadle_tools.fitting import Output, fit
from treadle_tools.sql.selector import Selector

logger = logging.getLogger(__name__)

_OF_ROWS = ("rows", "columns", "datasets", "findings")


@dataclass(frozen=True)
class Runner:
    secrets: Secrets
    selector: Selector

    async def run(self, tool: CustomTool[..., Any], arguments: BaseModel, call: ToolContext) -> Ok | Hint | Err:
        tenant, user = call.principal.tenant, call.principal.user
        try:
            secrets = {name: await self.secrets.of_tenant(tenant, name) for name in tool.secrets}
        except MissingSecret as missing:
            return Err(err_kind="unavailable", message=f"{tool.name} was not run. {missing}")
        scrub = Scrubber(secrets.values())
        display = _ScrubbedDisplay(call.display, scrub)
        context = Context(key=call.key, tenant=tenant, user=user, display=display, secrets=secrets)
        try:
            returned = await _call(partial(tool.function, **tool.keywords(arguments, context)))
            answer = await asyncio.to_thread(_read, returned, scrub)
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
                raise  # Any other cancellation is the function's own, and would leave the call with no answer.
            logger.error("The tool %s failed\n%s", tool.name, scrub(traceback.format_exc()))
            message = f"{tool.name} failed ({type(error).__name__}). See the service log."
            return Err(err_kind="internal", message=message)
        finally:
            context.stopped.set()
        if isinstance(answer, Ok) and answer.rows:
            measured = await fit(Output(value=list(answer.rows)), tool.name, self.selector, call)
            call.warnings.extend(measured.warnings)
            return answer.model_copy(update={name: getattr(measured, name) for name in _OF_ROWS})
        return await fit(answer, tool.name, self.selector, call) if isinstance(answer, Output) else answer


@dataclass(frozen=True)
class _ScrubbedDisplay:
    display: Display
    scrub: Scrubber

    def progress(self, label: str, done: int = 0, total: int = 0) -> None:
        self.display.progress(self.scrub(str(label)), done, total)


async def _call(function: Callable[[], object]) -> object:
    if inspect.iscoroutinefunction(function):
        return await function()
    returned = await _in_own_thread(function)
    return await returned if inspect.isawaitable(returned) else returned  # A plain decorator may hide an async def.


async def _in_own_thread(function: Callable[[], object]) -> object:
    """Not in the loop's pool, where a few functions that never return would stall the service, and then its exit."""
    future = Future[object]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except StopIteration as error:  # An asyncio future cannot hold one.
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def _read(returned: object, scrub: Scrubber) -> Output | Ok | Hint | Err:
    plain = scrub(to_jsonable_python(returned))
    if not isinstance(returned, Ok | Hint | Err):
        return Output(text=plain) if isinstance(plain, str) else Output(value=plain)
    return type(returned).model_validate(plain)
