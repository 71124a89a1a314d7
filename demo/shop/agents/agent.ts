import { trace } from "@opentelemetry/api";
import { SECOND } from "../../../src/core/time.ts";
import { CallDenied, Guard } from "../../../src/sdk/guard.ts";
import type { AgentName, Settings } from "../protocol.ts";
import type { Telemetry } from "../telemetry.ts";

/** Often enough for Nightdesk to learn an agent's normal while it learns the services'. */
const RUNS_PER_SECOND = 2.5;

/** What an agent framework does: it traces runs and tools by the GenAI conventions, and asks the guard if there is one. */
export class Agent {
  readonly #name: AgentName;
  readonly #telemetry: Telemetry;
  readonly #guard?: Guard;

  constructor(name: AgentName, { guard }: Settings, telemetry: Telemetry) {
    this.#name = name;
    this.#telemetry = telemetry;
    const token = guard?.tokens[name];
    if (guard && token)
      this.#guard = new Guard({ agent: name, environment: "demo", url: guard.url, token, onError: () => {} });
  }

  tool<Args extends object, Result>(
    name: string,
    action: (args: Args) => Promise<Result>,
  ): (args: Args) => Promise<Result> {
    const guarded = this.#guard?.wrap(name, action) ?? action;
    return (args) => {
      const attributes = {
        ...this.#about("execute_tool"),
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": JSON.stringify(args),
      };
      return this.#telemetry.inSpan(`execute_tool ${name}`, { attributes }, async () => {
        try {
          const result = await guarded(args);
          trace.getActiveSpan()?.setAttribute("gen_ai.tool.call.result", JSON.stringify(result));
          return result;
        } catch (error) {
          this.#telemetry.fail(error);
          throw error;
        }
      });
    };
  }

  /** Starts a run of `task` every so often, for good. Runs overlap, so one that is held does not stop the next. */
  workOn(request: string, task: () => Promise<unknown>): void {
    const options = { root: true, attributes: this.#about("invoke_agent") };
    const run = (): Promise<unknown> => this.#guard?.run({ request }, task) ?? task();
    const next = (): void => {
      setTimeout(next, ((0.5 + Math.random()) * SECOND) / RUNS_PER_SECOND);
      // The tool's span has the failure, and the next run starts afresh.
      this.#telemetry.inSpan(`invoke_agent ${this.#name}`, options, run).catch(() => {});
    };
    next();
  }

  #about(operation: string): Record<string, string> {
    return { "gen_ai.operation.name": operation, "gen_ai.agent.name": this.#name };
  }
}

/** An agent gives up on a call that the guard has refused. */
export function isRefusal(error: unknown): boolean {
  return error instanceof CallDenied;
}
