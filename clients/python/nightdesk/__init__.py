"""Asks Nightdesk's guard before each of an agent's tool calls."""

from ._guard import Guard
from ._types import CallDenied, Fallback, Run, Step, Tool, Verdict

__all__ = ["CallDenied", "Fallback", "Guard", "Run", "Step", "Tool", "Verdict"]
