"""The guard's HTTP API. Each exchange is written once, as a generator of I/O, and is run blocking or under asyncio."""

import asyncio
import os
import random
import ssl
import time
import weakref
from collections.abc import AsyncGenerator, Generator
from typing import Any, TypeVar, cast

import httpx

T = TypeVar("T")
#: Yields a request to send, or seconds to sleep.
Plan = Generator[httpx.Request | float, httpx.Response | Exception | None, T]
Outcome = httpx.Response | BaseException | None

FIRST_PAUSE = 0.05
LONGEST_PAUSE = 1.0
#: Failures further apart than this are separate outages.
OUTAGE_GAP = 5.0


class Refused(Exception):
    """The server understood and said no, so asking again would not help."""


class Unreadable(Refused):
    """It refused what was sent. Whoever writes a tool's result can bring that about, so it is no outage."""


class Conflict(Refused):
    """What was sent does not fit what the server holds."""


def _reply_in(outcome: httpx.Response | Exception | None) -> Any:
    if not isinstance(outcome, httpx.Response):
        raise ConnectionError(repr(outcome))
    if outcome.is_success:
        return outcome.json()
    refusal = {400: Unreadable, 409: Conflict, 413: Unreadable}.get(outcome.status_code, Refused)
    failure = ConnectionError if outcome.is_server_error or outcome.status_code == 429 else refusal
    raise failure(f"Nightdesk answered {outcome.status_code}: {outcome.text[:500]}")


def _resume(plan: Plan[T], outcome: Outcome) -> httpx.Request | float:
    """A failed request is the plan's to retry. Anything else, such as a cancellation, is raised inside it."""
    if isinstance(outcome, BaseException) and not isinstance(outcome, httpx.RequestError):
        return plan.throw(outcome)
    return plan.send(outcome)


async def _closing_with_loop(transport: httpx.AsyncHTTPTransport) -> AsyncGenerator[None, None]:
    """A loop closes its unfinished generators as it shuts down, and has no other hook for that."""
    async with transport:
        yield


class Connection:
    def __init__(self, url: str, token: str) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError(f"{url!r} is not a server's address, such as http://127.0.0.1:4318.")
        self._base = f"{url.rstrip('/')}/api/v1/guard"
        self._headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        # No proxy is handed the token, and no number of held calls keeps another waiting.
        self._options: dict[str, Any] = {
            "verify": ssl.create_default_context(),
            "trust_env": False,
            "limits": httpx.Limits(max_connections=None, max_keepalive_connections=20),
        }
        # Connections stay open, but none is shared across a fork or between event loops.
        self._by_process: dict[int, httpx.HTTPTransport] = {}
        self._by_loop: dict[tuple[int, asyncio.AbstractEventLoop], tuple[httpx.AsyncHTTPTransport, object]] = {}
        # Calls share one allowance, so that in a long outage each does not wait it out again.
        self._outage: tuple[float, float] | None = None

    def send(self, path: str, body: bytes | None, retry_for: float, timeout: float) -> Plan[Any]:
        """A POST, or with no body a GET. Every request is safe to send again."""
        request = httpx.Request(
            "GET" if body is None else "POST",
            self._base + path,
            headers=self._headers,
            content=body,
            extensions={"timeout": httpx.Timeout(timeout).as_dict()},
        )
        pause = FIRST_PAUSE
        while True:
            began = time.monotonic()
            try:
                reply = _reply_in((yield request))
            except (ConnectionError, ValueError) as error:
                now, outage = time.monotonic(), self._outage
                since = outage[0] if outage and began - outage[1] < OUTAGE_GAP else now
                self._outage = (since, now)
                if now - since >= retry_for:
                    raise ConnectionError(f"Nightdesk could not be reached: {error}") from error
            else:
                self._outage = None
                return reply
            yield pause * random.uniform(0.5, 1)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _transport(self) -> httpx.HTTPTransport:
        if os.getpid() not in self._by_process:
            made = self._by_process[os.getpid()] = httpx.HTTPTransport(**self._options)
            weakref.finalize(self, made.close)
        return self._by_process[os.getpid()]

    async def _async_transport(self) -> httpx.AsyncHTTPTransport:
        key = (os.getpid(), asyncio.get_running_loop())
        if key not in self._by_loop:
            for ended in [one for one in list(self._by_loop) if one[1].is_closed()]:
                self._by_loop.pop(ended, None)
            made = httpx.AsyncHTTPTransport(**self._options)
            closer = _closing_with_loop(made)
            self._by_loop[key] = (made, closer)
            await anext(closer)
        return self._by_loop[key][0]

    def run(self, plan: Plan[T]) -> T:
        outcome: Outcome = None
        while True:
            try:
                step = _resume(plan, outcome)
            except StopIteration as end:
                return cast(T, end.value)
            try:
                if isinstance(step, httpx.Request):
                    outcome = self._transport().handle_request(step)
                    outcome.read()
                else:
                    outcome = None
                    time.sleep(step)
            except BaseException as error:
                outcome = error

    async def run_async(self, plan: Plan[T]) -> T:
        outcome: Outcome = None
        while True:
            try:
                step = _resume(plan, outcome)
            except StopIteration as end:
                return cast(T, end.value)
            try:
                if isinstance(step, httpx.Request):
                    outcome = await (await self._async_transport()).handle_async_request(step)
                    await outcome.aread()
                else:
                    outcome = None
                    await asyncio.sleep(step)
            except BaseException as error:
                outcome = error
