import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import type { Clock } from "../core/time.ts";
import type { Reader } from "../investigate/reader.ts";
import type { Action } from "./catalogue.ts";
import { readFacts, requireCondition } from "./facts.ts";
import { outcomeOfError } from "./http.ts";
import type { ActionOutcome, Arguments } from "./proposal.ts";
import type { Look, Operation, Target } from "./target.ts";

/** Platforms also bump a version when only the status moves, which a failing service's does often. */
const MOST_WRITES = 8;
const PAUSE_MS = 50;
const CONFLICTS = new Set([409, 412]);
const ACCEPTED: ActionOutcome = { kind: "done", detail: "The platform accepted the change." };

/** A target that is read and written through its platform's own API. */
export function platformTarget(action: Action, operation: Operation, clock: Clock): Target {
  async function look(reader: Reader): Promise<{ live: Look; seen: string }> {
    const live = await operation.look();
    return { live, seen: reader.keep("target", { action: action.name }, { live: live.facts }).id };
  }

  /** Throws unless the operator's own condition holds. Returns the evidence that it was judged on. */
  async function permit(live: Look, args: Arguments, reader: Reader): Promise<readonly string[]> {
    const { variables, evidence } = await readFacts(action, [], reader, clock());
    requireCondition(action, { ...variables, live: live.facts, args });
    return evidence;
  }

  return {
    preview: operation.preview,
    apply: (values) => writeIfUnchanged(operation, values),
    isApplied: async (values, reader) => (await look(reader)).live.isApplied(values),
    async plan(reader) {
      const { live, seen } = await look(reader);
      const { values, undo } = live.plan(clock());
      const obstacle = live.obstacle(values);
      if (obstacle) throw new Error(obstacle);
      return {
        title: operation.title(values),
        arguments: values,
        undo: undo ? { action: action.name, title: operation.title(undo), arguments: undo } : null,
        evidence: [seen, ...(await permit(live, values, reader))],
      };
    },
    async objection({ purpose, arguments: values }, reader) {
      const { live } = await look(reader);
      const obstacle = live.obstacle(values);
      if (obstacle) return changed(obstacle);
      if (purpose === "fix") await permit(live, values, reader);
      return undefined;
    },
  };
}

function unconfirmed(error: unknown): ActionOutcome {
  return { kind: "unknown", detail: `${ACCEPTED.detail} Then it could not be read: ${messageOf(error)}.` };
}

function changed(obstacle: string): string {
  return `The target has changed: ${obstacle}.`;
}

/** A conflict means that nothing was written, so the precondition is judged again on a fresh look. */
async function writeIfUnchanged(operation: Operation, values: Arguments, count = 1): Promise<ActionOutcome> {
  let live: Look;
  try {
    live = await operation.look();
  } catch (error) {
    return { kind: "failed", detail: `Nothing was sent, because the target could not be read: ${messageOf(error)}` };
  }
  const obstacle = live.obstacle(values);
  if (obstacle) return { kind: "refused", detail: changed(obstacle) };
  try {
    const { status, reason } = await live.write(values);
    if (status < 300) return (await live.confirm?.().catch(unconfirmed)) ?? ACCEPTED;
    if (CONFLICTS.has(status) && count < MOST_WRITES) {
      await sleep(count * PAUSE_MS);
      return writeIfUnchanged(operation, values, count + 1);
    }
    // A platform's own error can come after the write was stored.
    return { kind: status >= 500 ? "unknown" : "failed", detail: `The platform answered ${status}: ${reason}` };
  } catch (error) {
    return outcomeOfError(error);
  }
}
