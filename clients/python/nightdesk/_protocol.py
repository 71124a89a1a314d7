"""What is said to the guard about a call. Every decision is the server's."""

import json
import time
from asyncio import CancelledError
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import uuid4

from pydantic_core import to_jsonable_python

from ._connection import Conflict, Connection, Plan, Unreadable
from ._types import CallDenied, Fallback, Step, Tool, Verdict

TIMEOUT = 10.0
SHADOW_TIMEOUT = 1.0
CANCEL_TIMEOUT = 5.0
WAIT = 25
DEFAULT_RETRY_MS = 30_000
#: Runs whose steps are remembered, so that each is sent once and not with every call.
KEPT_RUNS = 32


def _plain(value: object) -> object:
    # To serialise an iterator, such as a generator or a file, would use it up.
    if isinstance(value, Iterator):
        return f"<{type(value).__name__}>"
    if isinstance(value, Decimal):
        return float(value) if Decimal(str(float(value))) == value else str(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)


def _json(value: object) -> bytes:
    with suppress(ValueError):
        return json.dumps(value, default=_plain, allow_nan=False).encode()
    # Python writes NaN and Infinity, which JSON lacks, so they become text.
    return json.dumps(json.loads(json.dumps(value, default=_plain), parse_constant=str)).encode()


def _given(entries: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in entries.items() if value is not None}


def _described(tool: Tool) -> dict[str, object]:
    annotations = None if tool.read_only is None else {"readOnlyHint": tool.read_only}
    return _given({"tool": tool.name, "description": tool.description, "annotations": annotations})


class _Marked(NamedTuple):
    #: The step as it was sent. A tool may change a result after it has returned it.
    copy: dict[str, object]
    mark: str


def _marked(step: Step, known: _Marked | None) -> _Marked:
    # Some values, such as an array of NumPy's, refuse to be compared.
    with suppress(Exception):
        if known and known.copy == step:
            return known
    copy = json.loads(_json(step))
    return known if known and known.copy == copy else _Marked(copy, uuid4().hex)


class Protocol:
    def __init__(
        self,
        connection: Connection,
        agent: Mapping[str, object],
        initial: Fallback | None,
        on_error: Callable[[Exception], None],
    ) -> None:
        self._connection = connection
        self._agent = _given(agent)
        self._initial = initial
        self._on_error = on_error
        self._fallbacks: dict[str, Fallback] = {}
        self._retry_for_ms: float = DEFAULT_RETRY_MS
        self._shadow = False
        self._heard_in: Callable[[str], dict[int, _Marked]] = lru_cache(KEPT_RUNS)(lambda _run_id: {})

    def introduce(self, tools: Sequence[Tool]) -> Plan[None]:
        body = _json({**self._agent, "tools": [_described(tool) for tool in tools]})
        try:
            reply = yield from self._connection.send("/tools", body, 0, TIMEOUT)
        except Exception:
            return  # Each verdict says the same, and a call reports what is wrong.
        for told in reply["tools"]:
            self._hear(told["tool"], told["fallback"], not reply["shadow"])

    def clear(self, tool: Tool, args: Mapping[str, Any], context: Mapping[str, Any]) -> Plan[Verdict | None]:
        """Returns when the call may run: with the verdict, or with none when that is the fallback's doing."""
        held = False
        try:
            asked = _json(args)
            verdict: Verdict = yield from self._check(tool, json.loads(asked), context)
            self._hear(tool.name, verdict["fallback"], verdict["enforced"])
            while verdict["decision"] == "hold":
                held = True
                verdict = yield from self._wait(verdict)
        except Exception as error:
            self._on_error(error)
            # A call that was held never falls open, and nor does a side effect that the guard could not read.
            unread = isinstance(error, Unreadable) and not self._shadow and not tool.read_only
            if not held and not unread and self._fallback(tool)["decision"] == "allow":
                return None
            raise CallDenied(f"This call could not be checked, so it did not run. {error}") from error
        if verdict["decision"] != "allow":
            raise CallDenied(verdict["message"], verdict)
        if verdict["enforced"] and _json(args) != asked:
            message = "The call's arguments were changed while it was being checked, so it did not run."
            yield from self.report(tool, verdict, True, message)
            raise CallDenied(message, verdict)
        return verdict

    def report(self, tool: Tool, verdict: Verdict | None, failed: bool, result: object) -> Plan[None]:
        """Never raises: the call has run, and its caller must get its outcome."""
        if verdict is None:
            return
        path = f"/calls/{verdict['id']}/result"
        try:
            try:
                yield from self._send(tool, path, _json({"failed": failed, "result": result}))
            except Exception:
                # A result that is too large, or is not JSON, is left out.
                yield from self._send(tool, path, _json({"failed": failed, "omitted": True}))
        except Exception as error:
            self._on_error(error)

    def _check(self, tool: Tool, args: object, context: Mapping[str, Any]) -> Plan[Any]:
        question = {**self._agent, **_described(tool), "args": args, **_given(context)}
        if not context["steps"]:
            return (yield from self._send(tool, "/calls", _json(question)))
        heard = self._heard_in(context["runId"])
        marked = [_marked(step, heard.get(at)) for at, step in enumerate(context["steps"])]
        whole = [{**copy, "mark": mark} for copy, mark in marked]
        brief = [one.mark if one is heard.get(at) else whole[at] for at, one in enumerate(marked)]
        try:
            verdict = yield from self._send(tool, "/calls", _json({**question, "steps": brief}))
        except Conflict:
            verdict = yield from self._send(tool, "/calls", _json({**question, "steps": whole}))
        heard.update(enumerate(marked))
        return verdict

    def _wait(self, held: Verdict) -> Plan[Any]:
        expiry = datetime.fromisoformat(held["expiresAt"]).timestamp() if "expiresAt" in held else 0
        retry_for = max(held["fallback"]["retryForMs"] / 1000, expiry - time.time())
        path = f"/calls/{held['id']}"
        try:
            return (yield from self._connection.send(f"{path}?wait={WAIT}", None, retry_for, WAIT + TIMEOUT))
        except (Exception, CancelledError, KeyboardInterrupt):
            # Takes the hold out of the inbox. It is tried once, since one that stays there expires.
            with suppress(Exception):
                yield from self._connection.send(f"{path}/cancel", b"{}", 0, CANCEL_TIMEOUT)
            raise

    def _send(self, tool: Tool, path: str, body: bytes) -> Plan[Any]:
        timeout = SHADOW_TIMEOUT if self._shadow else TIMEOUT
        return self._connection.send(path, body, self._fallback(tool)["retryForMs"] / 1000, timeout)

    def _hear(self, tool: str, fallback: Fallback, enforced: bool) -> None:
        self._shadow = not enforced
        if enforced:
            self._fallbacks[tool] = fallback
            self._retry_for_ms = fallback["retryForMs"]

    def _fallback(self, tool: Tool) -> Fallback:
        if self._shadow:
            return {"retryForMs": 0, "decision": "allow"}
        told = self._fallbacks.get(tool.name) if self._fallbacks else self._initial
        return told or {"retryForMs": self._retry_for_ms, "decision": "allow" if tool.read_only else "deny"}
