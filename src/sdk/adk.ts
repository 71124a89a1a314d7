import { BasePlugin, type BaseTool, type Context } from "@google/adk";
import { CallDenied, type Guard, type GuardedCall } from "./guard.ts";
import { Steps } from "./steps.ts";

/** The guard for each call that a plugin has seen coming. A tool that another runner shares is not affected there. */
const guards = new WeakMap<Context, Guard>();
const intercepted = new WeakSet<BaseTool>();

function runOf({ invocationId, invocationContext: { session } }: Context): GuardedCall["run"] {
  const said: string[] = [];
  const steps = new Steps();
  for (const { author, content } of session.events) {
    for (const { text, functionCall: call, functionResponse: reply } of content?.parts ?? []) {
      if (text && author === "user") said.push(text);
      if (call) steps.called(call.id ?? "", call.args);
      if (reply?.name) steps.answered(reply.id ?? "", reply.name, reply.response);
    }
  }
  return { id: invocationId, request: said.join("\n") || undefined, steps: steps.all };
}

/** Callbacks after the plugin's may still change the arguments or skip the tool, so the check goes on the tool itself. */
function intercept(tool: BaseTool): void {
  const runAsync = tool.runAsync.bind(tool);
  intercepted.add(tool);
  tool.runAsync = async (request) => {
    const { args, toolContext } = request;
    const guard = guards.get(toolContext);
    if (!guard) return runAsync(request);
    // A tool that calls another with the same context has made one call, not two.
    guards.delete(toolContext);
    const call = {
      tool: tool.name,
      description: tool.description,
      args,
      run: runOf(toolContext),
      signal: toolContext.abortSignal,
    };
    try {
      return await guard.call(call, () => runAsync(request));
    } catch (error) {
      if (error instanceof CallDenied) return { error: error.message };
      throw error;
    }
  };
}

/** Guards every tool of an ADK runner. The model reads a denial as `{ error }`. */
export class GuardPlugin extends BasePlugin {
  readonly #guard: Guard;

  constructor(guard: Guard) {
    super("nightdesk");
    this.#guard = guard;
  }

  override async beforeToolCallback({
    tool,
    toolContext,
  }: {
    tool: BaseTool;
    toolContext: Context;
  }): Promise<undefined> {
    if (!intercepted.has(tool)) intercept(tool);
    guards.set(toolContext, this.#guard);
  }
}
