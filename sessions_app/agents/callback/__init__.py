"""A registered Python function, named by the prompt. What it returns is the reply."""

import asyncio
import inspect
import logging
from functools import partial

from ..encoding import to_json
from ..functions import Function, registry
from ..protocol import MAX_REPLY_BYTES, NO_REPLY, Adapter, AgentError, Fault, Reply, Turn, too_large
from ..spec import Abilities, Spec
from .threads import DaemonThreads

MAX_THREADS = 32

logger = logging.getLogger(__name__)
_threads = DaemonThreads(MAX_THREADS)


class Callback(Spec):
    kind = "callback"
    label = "Python callback"
    adapter = f"{__name__}:CallbackAdapter"
    can = Abilities(runs_function=True)


class CallbackAdapter(Adapter):
    async def send(self, turn: Turn) -> Reply:
        function = registry.get(turn.prompt)
        if function is None:
            raise AgentError(
                f"The callback “{turn.prompt}” is no longer registered. "
                "Name the module that registers it in MEANWHILE_CALLBACKS.",
                Fault.MISCONFIGURED,
            )
        try:
            value = await call(function, turn)
        except (AgentError, GeneratorExit):
            raise
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError) and being_cancelled():
                raise
            raise crash(turn, error) from error
        return Reply(as_text(value))


async def call(function: Function, turn: Turn) -> object:
    if inspect.iscoroutinefunction(function):
        return await function(turn)
    value = await asyncio.wrap_future(_threads.submit(partial(call_in_thread, function, turn)))
    return await value if inspect.isawaitable(value) else value


def call_in_thread(function: Function, turn: Turn) -> object:
    # Caught here because an asyncio future can't carry every exception: StopIteration would hang it.
    try:
        return function(turn)
    except AgentError:
        raise
    except BaseException as error:
        raise crash(turn, error) from error


def being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def crash(turn: Turn, error: BaseException) -> AgentError:
    logger.warning("The callback %s failed", turn.prompt, exc_info=error)
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")
    return AgentError(f"The callback “{turn.prompt}” raised {cause}", Fault.TEMPORARY)


def as_text(value: object) -> str:
    if value is None:
        return NO_REPLY
    try:
        text = value if isinstance(value, str) else to_json(value).decode()
    except Exception as error:
        raise AgentError(f"The callback's return value can't be JSON: {error}", Fault.RUN_FAILED) from error
    if len(text.encode(errors="replace")) > MAX_REPLY_BYTES:
        raise too_large()
    return text
