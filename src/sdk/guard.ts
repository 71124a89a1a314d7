import { AsyncLocalStorage } from "node:async_hooks";
import { isSpanContextValid, type Span, SpanStatusCode, trace } from "@opentelemetry/api";
import { envDetector } from "@opentelemetry/resources";
import { v7 as timeOrderedId } from "uuid";
import type {
  AgentName,
  CheckRequest,
  Fallback,
  SentStep,
  ToolDescription,
  ToolsReply,
  Verdict,
} from "../agents/guard/protocol.ts";
import { classifyTool } from "../agents/tools.ts";
import { messageOf } from "../core/errors.ts";
import { SECOND, toMs } from "../core/time.ts";
import { Conflict, Connection, type Patience, toJson, Unreadable } from "./connection.ts";
import { Fallbacks } from "./fallbacks.ts";
import { Marks } from "./marks.ts";

export interface GuardOptions extends AgentName {
  /** Default: NIGHTDESK_URL, else http://127.0.0.1:4318. */
  readonly url?: string;
  /** Default: NIGHTDESK_AGENT_TOKEN. */
  readonly token?: string;
  /** For every tool, until the server has first answered. Default: retry for 30 s, then allow only reads. */
  readonly fallback?: Fallback;
  /** Hears when Nightdesk could not be asked or told. Default: a process warning, once for each cause. */
  onError?(error: unknown): void;
}

/** One task of the agent. */
export interface Run {
  readonly id?: string;
  /** All that the user has said, and nothing that anyone else wrote: the guard trusts it. */
  readonly request?: string;
  /** The operator's system prompt. */
  readonly instructions?: string;
}

export interface GuardedCall extends ToolDescription {
  readonly args: object;
  /** What a framework knows of the run. `Guard.run` overrides it. */
  readonly run?: Run & { readonly steps?: readonly SentStep[] };
  /** Ends the wait for a verdict. */
  readonly signal?: AbortSignal;
  /** Hears that the call waits for a person. */
  onHold?(verdict: Verdict): void;
}

export interface WrapOptions extends Omit<ToolDescription, "tool"> {
  /** Names for the function's parameters, unless it takes one object. Any after these are not sent. */
  readonly parameters?: readonly string[];
}

/** The call did not run. The message is written for the agent to read. */
export class CallDenied extends Error {
  override readonly name = "CallDenied";
  /** Absent when the guard gave none. */
  readonly verdict?: Verdict;

  constructor(message: string, verdict?: Verdict) {
    super(message);
    this.verdict = verdict;
  }
}

const TIMEOUT_MS = 10 * SECOND;
const SHADOW_TIMEOUT_MS = SECOND;
const CANCEL_TIMEOUT_MS = 5 * SECOND;
const WAIT_SECONDS = 25;

type CallContext = Pick<CheckRequest, "callId" | "traceId" | "request" | "instructions"> & { readonly runId: string };

function traceOf(span: Span | undefined): string | undefined {
  return span && isSpanContextValid(span.spanContext()) ? span.spanContext().traceId : undefined;
}

/** So that the guard and telemetry mean the same agent. */
function placeInTelemetry(): Omit<AgentName, "agent"> {
  const { attributes = {} } = envDetector.detect();
  const environment = attributes["deployment.environment.name"] ?? attributes["deployment.environment"];
  return { environment: environment?.toString(), namespace: attributes["service.namespace"]?.toString() };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** Asks Nightdesk before each of an agent's tool calls, and tells it how they ended. */
export class Guard {
  readonly #name: AgentName;
  readonly #connection: Connection;
  readonly #fallbacks: Fallbacks;
  readonly #marks = new Marks();
  readonly #runs = new AsyncLocalStorage<Run>();
  readonly #onError: (error: unknown) => void;
  #lastWarning = "";

  constructor({ agent, environment, namespace, url, token, fallback, onError }: GuardOptions) {
    const secret = (token ?? process.env.NIGHTDESK_AGENT_TOKEN)?.trim();
    if (!secret) {
      throw new Error(
        `The guard needs a token. Run \`nightdesk tokens create NAME --agent ${agent}\` and set NIGHTDESK_AGENT_TOKEN.`,
      );
    }
    const place = placeInTelemetry();
    this.#name = { agent, environment: environment ?? place.environment, namespace: namespace ?? place.namespace };
    this.#connection = new Connection(url ?? (process.env.NIGHTDESK_URL || "http://127.0.0.1:4318"), secret);
    this.#fallbacks = new Fallbacks(fallback);
    this.#onError = onError ?? ((error) => this.#warn(messageOf(error)));
  }

  /** Calls made inside `work` are one run, so that the guard can trace an argument to an earlier result. */
  run<Result>(run: Run, work: () => Result): Result {
    return this.#runs.run({ ...run, id: run.id ?? traceOf(trace.getActiveSpan()) ?? timeOrderedId() }, work);
  }

  /** The same function, guarded. It throws `CallDenied` in place of running. */
  wrap<Parameters extends unknown[], Result>(
    tool: string,
    action: (...parameters: Parameters) => Result,
    { parameters: names, ...about }: WrapOptions = {},
  ): (...parameters: Parameters) => Promise<Awaited<Result>> {
    this.introduce([{ tool, ...about }]);
    return (...parameters) => {
      const [only] = parameters;
      const named = (names ?? parameters.map((_, at) => `arg${at + 1}`)).map((name, at) => [name, parameters[at]]);
      const args = !names && parameters.length === 1 && isRecord(only) ? only : Object.fromEntries(named);
      return this.call({ tool, ...about, args }, () => action(...parameters));
    };
  }

  /** Learns in the background what to do about these tools without Nightdesk. Each verdict says so too. */
  introduce(tools: readonly ToolDescription[]): void {
    this.#connection
      .send<ToolsReply>("/tools", toJson({ ...this.#name, tools }), { retryForMs: 0, timeoutMs: SHADOW_TIMEOUT_MS })
      .then(
        (reply) => {
          for (const { tool, fallback } of reply.tools) this.#fallbacks.hear(tool, fallback, !reply.shadow);
        },
        () => {},
      );
  }

  /** Runs `action` if the guard allows it, waiting while it is held. Otherwise it throws `CallDenied`. */
  call<Result>(call: GuardedCall, action: () => Result): Promise<Awaited<Result>> {
    const callId = timeOrderedId();
    const ambient = this.#runs.getStore();
    const runId = ambient?.id ?? traceOf(trace.getActiveSpan()) ?? call.run?.id ?? callId;
    const { request = call.run?.request, instructions = call.run?.instructions } = ambient ?? {};
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.agent.name": this.#name.agent,
      "gen_ai.tool.name": call.tool,
      "nightdesk.call.id": callId,
    };
    const guarded = async (span: Span): Promise<Awaited<Result>> => {
      let verdict: Verdict | undefined;
      try {
        verdict = await this.#clear(call, { callId, runId, traceId: traceOf(span), request, instructions });
        const result = await action();
        await this.#report(call, verdict, false, result);
        return result;
      } catch (error) {
        span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
        await this.#report(call, verdict, true, messageOf(error));
        throw error;
      } finally {
        span.end();
      }
    };
    return trace.getTracer("nightdesk").startActiveSpan(`execute_tool ${call.tool}`, { attributes }, guarded);
  }

  /** Returns when the call may run: with the verdict, or with none when that is the fallback's doing. */
  async #clear(call: GuardedCall, context: CallContext): Promise<Verdict | undefined> {
    const { tool, args, signal } = call;
    let verdict: Verdict | undefined;
    try {
      const asked = toJson(args);
      verdict = await this.#check(call, context);
      this.#fallbacks.hear(tool, verdict.fallback, verdict.enforced);
      if (verdict.decision === "hold") call.onHold?.(verdict);
      while (verdict.decision === "hold") {
        const retryForMs = Math.max(verdict.fallback.retryForMs, toMs(verdict.expiresAt ?? "") - Date.now() || 0);
        const patience = { retryForMs, timeoutMs: WAIT_SECONDS * SECOND + TIMEOUT_MS, signal };
        verdict = await this.#connection.send<Verdict>(
          `/calls/${verdict.id}?wait=${WAIT_SECONDS}`,
          undefined,
          patience,
        );
      }
      if (verdict.decision === "allow" && verdict.enforced && toJson(args) !== asked) {
        const message = "The call's arguments were changed while it was being checked, so it did not run.";
        await this.#report(call, verdict, true, message);
        verdict = { ...verdict, decision: "deny", message };
      }
    } catch (error) {
      if (verdict?.decision === "hold") await this.#cancel(verdict);
      signal?.throwIfAborted();
      this.#onError(error);
      // A call that was held never falls open, and nor does a side effect that the guard could not read.
      const isUnread = error instanceof Unreadable && !this.#fallbacks.shadow && classifyTool(call).effect !== "read";
      if (!verdict && !isUnread && this.#fallbacks.of(call).decision === "allow") return undefined;
      throw new CallDenied(`This call could not be checked, so it did not run. ${messageOf(error)}`);
    }
    if (verdict.decision !== "allow") throw new CallDenied(verdict.message, verdict);
    return verdict;
  }

  async #check(call: GuardedCall, context: CallContext): Promise<Verdict> {
    const { tool, description, annotations, args, signal, run } = call;
    const question = toJson({ ...this.#name, tool, description, annotations, args, ...context });
    const send = (body: string): Promise<Verdict> =>
      this.#connection.send<Verdict>("/calls", body, { ...this.#patience(call), signal });
    if (!run?.steps) return send(question);
    // The question is written once, so that a second try asks about the very same arguments.
    const sendWith = (steps: unknown): Promise<Verdict> => send(`${question.slice(0, -1)},"steps":${toJson(steps)}}`);
    const { whole, brief, heard } = this.#marks.on(run.steps, context.runId);
    const verdict = await sendWith(brief).catch((error) =>
      error instanceof Conflict ? sendWith(whole) : Promise.reject(error),
    );
    heard();
    return verdict;
  }

  /** Takes a hold out of the inbox. It is tried once, since one that stays there expires. */
  async #cancel({ id }: Verdict): Promise<void> {
    const patience = { retryForMs: 0, timeoutMs: CANCEL_TIMEOUT_MS };
    await this.#connection.send(`/calls/${id}/cancel`, "{}", patience).catch(this.#onError);
  }

  /** Never throws: the call has run, and its caller must get its outcome. */
  async #report(call: GuardedCall, verdict: Verdict | undefined, failed: boolean, result: unknown): Promise<void> {
    if (!verdict) return;
    const send = async (report: object): Promise<unknown> =>
      this.#connection.send(`/calls/${verdict.id}/result`, toJson(report), this.#patience(call));
    // A result that is too large, or is not JSON, is left out.
    await send({ failed, result })
      .catch(() => send({ failed, omitted: true }))
      .catch(this.#onError);
  }

  #patience(call: GuardedCall): Patience {
    const timeoutMs = this.#fallbacks.shadow ? SHADOW_TIMEOUT_MS : TIMEOUT_MS;
    return { retryForMs: this.#fallbacks.of(call).retryForMs, timeoutMs };
  }

  #warn(message: string): void {
    if (message !== this.#lastWarning) process.emitWarning(message, "NightdeskWarning");
    this.#lastWarning = message;
  }
}
