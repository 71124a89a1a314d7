import type { Fallback, ToolDescription } from "../agents/guard/protocol.ts";
import { classifyTool } from "../agents/tools.ts";
import { SECOND } from "../core/time.ts";

const SHADOW: Fallback = { retryForMs: 0, decision: "allow" };
const DEFAULT_RETRY_MS = 30 * SECOND;

/** What the server last said to do without it. Of a tool that it has said nothing about, the name decides. */
export class Fallbacks {
  /** Whether the server's last word was that the agent is in shadow mode. */
  shadow = false;
  readonly #byTool = new Map<string, Fallback>();
  readonly #initial: Fallback | undefined;
  #retryForMs = DEFAULT_RETRY_MS;

  constructor(initial: Fallback | undefined) {
    this.#initial = initial;
  }

  hear(tool: string, fallback: Fallback, enforced: boolean): void {
    this.shadow = !enforced;
    if (!enforced) return;
    this.#byTool.set(tool, fallback);
    this.#retryForMs = fallback.retryForMs;
  }

  of(tool: ToolDescription): Fallback {
    if (this.shadow) return SHADOW;
    const known = this.#byTool.size === 0 ? this.#initial : this.#byTool.get(tool.tool);
    return known ?? { retryForMs: this.#retryForMs, decision: classifyTool(tool).effect === "read" ? "allow" : "deny" };
  }
}
