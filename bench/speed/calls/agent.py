"""An agent on the Python client, whose tools and model take no time. It is the twin of agent.ts."""

import asyncio
import json
import sys

from nightdesk import CallDenied, Guard, Run, Tool

guard = Guard("support")


def blocking(calls):
    for call in calls:
        guard.call(Tool(call["tool"]), call["args"], lambda call=call: call["result"])
        ran.append(call)


async def as_under_adk(calls):
    for call in calls:
        run = Run(steps=[{"callId": str(at), **earlier} for at, earlier in enumerate(ran)])
        await guard.call_async(
            Tool(call["tool"]), call["args"], lambda call=call: asyncio.sleep(0, call["result"]), run
        )
        ran.append(call)


for line in sys.stdin:
    task, ran = json.loads(line), []
    try:
        with guard.run(task["request"]):
            asyncio.run(as_under_adk(task["calls"])) if task["framework"] else blocking(task["calls"])
    except CallDenied:
        pass
    print(len(ran), flush=True)
