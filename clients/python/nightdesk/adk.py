"""The guard as a plugin for Google's Agent Development Kit."""

from typing import Any
from weakref import WeakKeyDictionary

from google.adk.agents.callback_context import CallbackContext
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from ._guard import Guard
from ._types import CallDenied, Run, Step, Tool

#: The guard for each call that a plugin has seen coming. A tool that another runner shares is not affected there.
_guards: WeakKeyDictionary[ToolContext, Guard] = WeakKeyDictionary()


def _run_of(context: ToolContext) -> Run:
    said: list[str] = []
    steps: list[Step] = []
    args: dict[str | None, dict[str, Any]] = {}
    for event in context.session.events:
        for part in (event.content and event.content.parts) or []:
            if part.text and event.author == "user":
                said.append(part.text)
            if call := part.function_call:
                args[call.id] = call.args or {}
            if (reply := part.function_response) and reply.name:
                called = args.get(reply.id, {})
                steps.append({"callId": reply.id or "", "tool": reply.name, "args": called, "result": reply.response})
    return Run(context.invocation_id, "\n".join(said) or None, steps=steps)


class _Checked:
    """Stands in for a tool's `run_async`, since callbacks after the plugin's may still change the arguments."""

    def __init__(self, tool: BaseTool) -> None:
        self.tool = tool
        self._run = type(tool).run_async.__get__(tool) if isinstance(tool.run_async, _Checked) else tool.run_async

    async def __call__(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        # A tool that calls another with the same context has made one call, not two.
        guard = _guards.pop(tool_context, None)
        if guard is None:
            return await self._run(args=args, tool_context=tool_context)
        try:
            return await guard.call_async(
                Tool(self.tool.name, self.tool.description),
                args,
                lambda: self._run(args=args, tool_context=tool_context),
                _run_of(tool_context),
            )
        except CallDenied as denial:
            return {"error": str(denial)}


class GuardPlugin(BasePlugin):
    """Guards every tool of an ADK runner. The model reads a denial as `{"error": ...}`."""

    def __init__(self, guard: Guard) -> None:
        super().__init__(name="nightdesk")
        self._guard = guard

    async def before_model_callback(self, *, callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        self._guard.introduce([Tool(tool.name, tool.description) for tool in llm_request.tools_dict.values()])

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        # A copy of a tool carries the check that was made for its original.
        if getattr(tool.run_async, "tool", None) is not tool:
            vars(tool)["run_async"] = _Checked(tool)
        _guards[tool_context] = self._guard
