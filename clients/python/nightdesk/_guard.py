import functools
import inspect
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from time import time_ns
from typing import Any, ParamSpec, TypeVar, cast
from urllib.parse import unquote
from uuid import UUID, uuid4

from opentelemetry import trace

from ._connection import Connection
from ._protocol import Protocol
from ._types import Fallback, Run, Tool

P = ParamSpec("P")
T = TypeVar("T")

#: Parameters that say who is called, and not what is asked.
_RECEIVERS = ("self", "cls", "tool_context")


def _new_id() -> str:
    """A UUID of version 7, which begins with the time, so that the ledger's index grows at its end."""
    return str(UUID(f"{time_ns() // 1_000_000:012x}7{uuid4().hex[13:]}"))


def _trace_id() -> str | None:
    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None


def _resource(*names: str) -> str | None:
    """So that the guard and telemetry mean the same agent."""
    pairs = (pair.partition("=") for pair in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "").split(","))
    attributes = {name.strip(): unquote(value.strip()) for name, _, value in pairs}
    return next((attributes[name] for name in names if name in attributes), None)


def _named(bound: inspect.BoundArguments, omit: Collection[str]) -> dict[str, Any]:
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        is_rest = bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        named = {**value, **named} if is_rest else {**named, name: value}
    return {name: value for name, value in named.items() if name not in omit}


class Guard:
    """Asks Nightdesk before each of an agent's tool calls, and tells it how they ended."""

    def __init__(
        self,
        agent: str,
        *,
        url: str | None = None,
        token: str | None = None,
        environment: str | None = None,
        namespace: str | None = None,
        fallback: Fallback | None = None,
        on_error: Callable[[Exception], None] | None = None,
    ) -> None:
        secret = (token or os.environ.get("NIGHTDESK_AGENT_TOKEN", "")).strip()
        if not secret:
            create = f"nightdesk tokens create NAME --agent {agent}"
            raise ValueError(f"The guard needs a token. Run `{create}` and set NIGHTDESK_AGENT_TOKEN.")
        name = {
            "agent": agent,
            "environment": environment or _resource("deployment.environment.name", "deployment.environment"),
            "namespace": namespace or _resource("service.namespace"),
        }
        self._agent = agent
        self._connection = Connection(url or os.environ.get("NIGHTDESK_URL") or "http://127.0.0.1:4318", secret)
        self._protocol = Protocol(self._connection, name, fallback, on_error or self._warn)
        self._run: ContextVar[Run | None] = ContextVar("nightdesk_run", default=None)
        self._introduced: set[Tool] = set()
        self._last_warning = ""

    @contextmanager
    def run(
        self, request: str | None = None, *, instructions: str | None = None, id: str | None = None
    ) -> Iterator[None]:
        """Calls made inside are one run, so that the guard can trace an argument to an earlier result."""
        before = self._run.set(Run(id or _trace_id() or _new_id(), request, instructions))
        try:
            yield
        finally:
            self._run.reset(before)

    def tool(
        self, name: str | None = None, *, read_only: bool | None = None, omit: Collection[str] = ()
    ) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """Guards a function, which then raises `CallDenied` in place of running. Parameters in `omit` are not sent."""
        if callable(name):
            raise TypeError("Write @guard.tool(), with the parentheses.")

        def decorate(function: Callable[P, T]) -> Callable[P, T]:
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise TypeError("A generator acts after it returns, so it cannot be guarded. Return a list.")
            tool = Tool(name or function.__name__, inspect.getdoc(function), read_only)
            bind, left_out = inspect.signature(function).bind, {*_RECEIVERS, *omit}
            self.introduce([tool])

            @functools.wraps(function)
            def blocking(*args: P.args, **kwargs: P.kwargs) -> T:
                return self.call(tool, _named(bind(*args, **kwargs), left_out), lambda: function(*args, **kwargs))

            @functools.wraps(function)
            async def awaiting(*args: P.args, **kwargs: P.kwargs) -> object:
                action = cast(Callable[[], Awaitable[object]], lambda: function(*args, **kwargs))
                return await self.call_async(tool, _named(bind(*args, **kwargs), left_out), action)

            return cast(Callable[P, T], awaiting) if inspect.iscoroutinefunction(function) else blocking

        return decorate

    def introduce(self, tools: Sequence[Tool]) -> None:
        """Learns in the background what to do about these tools without Nightdesk. Each verdict says so too."""
        if new := [tool for tool in tools if tool not in self._introduced]:
            self._introduced.update(new)
            threading.Thread(target=self._connection.run, args=[self._protocol.introduce(new)], daemon=True).start()

    def call(self, tool: Tool, args: Mapping[str, Any], action: Callable[[], T], run: Run | None = None) -> T:
        """Runs `action` if the guard allows it, waiting while it is held. Otherwise it raises `CallDenied`."""
        with self._span(tool, run or Run()) as context:
            verdict = self._connection.run(self._protocol.clear(tool, args, context))
            try:
                result = action()
            except Exception as error:
                self._connection.run(self._protocol.report(tool, verdict, True, str(error)))
                raise
            self._connection.run(self._protocol.report(tool, verdict, False, result))
            return result

    async def call_async(
        self, tool: Tool, args: Mapping[str, Any], action: Callable[[], Awaitable[T]], run: Run | None = None
    ) -> T:
        """As `call`. Cancelling the task ends the wait for a verdict, and the call then never runs."""
        with self._span(tool, run or Run()) as context:
            verdict = await self._connection.run_async(self._protocol.clear(tool, args, context))
            try:
                result = await action()
            except Exception as error:
                await self._connection.run_async(self._protocol.report(tool, verdict, True, str(error)))
                raise
            await self._connection.run_async(self._protocol.report(tool, verdict, False, result))
            return result

    @contextmanager
    def _span(self, tool: Tool, known: Run) -> Iterator[dict[str, object]]:
        """The call's span. Gives what the guard is told of its run, where `Guard.run` overrides a framework."""
        call_id, ambient = _new_id(), self._run.get() or Run()
        run_id = ambient.id or _trace_id() or known.id or call_id
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.agent.name": self._agent,
            "gen_ai.tool.name": tool.name,
            "nightdesk.call.id": call_id,
        }
        with trace.get_tracer("nightdesk").start_as_current_span(f"execute_tool {tool.name}", attributes=attributes):
            yield {
                "callId": call_id,
                "runId": run_id,
                "traceId": _trace_id(),
                "request": ambient.request or known.request,
                "instructions": ambient.instructions or known.instructions,
                "steps": known.steps,
            }

    def _warn(self, error: Exception) -> None:
        if str(error) != self._last_warning:
            logging.getLogger("nightdesk").warning("%s", error)
        self._last_warning = str(error)
