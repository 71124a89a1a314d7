from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

Decision = Literal["allow", "hold", "deny"]


class Fallback(TypedDict):
    """What to do about a tool when no answer comes."""

    retryForMs: float
    decision: Literal["allow", "deny"]


class Verdict(TypedDict):
    """The guard's answer, as its API gives it."""

    id: str
    decision: Decision
    ruling: Decision
    enforced: bool
    reasons: list[dict[str, Any]]
    message: str
    approvalId: NotRequired[str]
    expiresAt: NotRequired[str]
    fallback: Fallback


class Step(TypedDict):
    """An earlier call of the run."""

    callId: str
    tool: str
    args: Mapping[str, Any]
    result: Any


@dataclass(frozen=True)
class Tool:
    name: str
    description: str | None = None
    #: The tool's own claim, which the operator's configuration overrides.
    read_only: bool | None = None


@dataclass(frozen=True)
class Run:
    """One task of the agent."""

    id: str | None = None
    #: All that the user has said, and nothing that anyone else wrote: the guard trusts it.
    request: str | None = None
    instructions: str | None = None
    #: From a framework that keeps them. Default: the calls of this run that the guard saw.
    steps: Sequence[Step] | None = None


class CallDenied(Exception):
    """The call did not run. The message is written for the agent to read."""

    def __init__(self, message: str, verdict: Verdict | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict
