import { randomId } from "../core/digest.ts";
import { Refusal } from "../core/errors.ts";
import type { Redact } from "../core/redact.ts";
import { type Clock, toInstant } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Journal, Stamp } from "../state/journal.ts";
import { append, lastIn } from "../state/journal.ts";
import type { Drill } from "./drills.ts";
import type { ActionOutcome } from "./proposal.ts";

export type DrillEvent = { readonly title: string } & (
  | { readonly type: "drill.started" }
  | { readonly type: "drill.finished"; readonly outcome: ActionOutcome }
);

const streamOf = ({ name }: Drill): string => `drill-${name}`;

/** Records the intent, acts, and records the outcome. Gives what the target said, or throws a `Refusal` with it. */
export async function runDrill(
  drill: Drill,
  actor: string,
  { journal, clock, redact }: { readonly journal: Journal; readonly clock: Clock; readonly redact: Redact },
): Promise<string> {
  const [stream, title] = [streamOf(drill), drill.title];
  const record = (event: DrillEvent): Promise<unknown> =>
    journal.transact(async (db) =>
      append(db, stream, (await lastIn(db, stream))?.seq ?? 0, [event], { at: toInstant(clock()), actor }),
    );
  await record({ type: "drill.started", title });
  const { kind, detail } = await drill.effect.apply({}, randomId("drill"));
  const outcome = { kind, detail: redact(detail) };
  await record({ type: "drill.finished", title, outcome });
  if (kind !== "done") throw new Refusal("conflict", outcome.detail);
  return outcome.detail;
}

/** Its latest run, if that worked. */
export async function lastRunOf(db: StateDatabase, drill: Drill): Promise<{ at: string; by: string } | undefined> {
  const last = await lastIn<DrillEvent>(db, streamOf(drill));
  return last?.type === "drill.finished" && last.outcome.kind === "done" ? { at: last.at, by: last.actor } : undefined;
}

export function describeDrill(event: DrillEvent & Stamp): string {
  if (event.type === "drill.started") return `${event.actor} started the drill "${event.title}".`;
  const how = { done: "ran", failed: "failed", refused: "was not run", unknown: "may have run" };
  return `The drill "${event.title}" ${how[event.outcome.kind]}. ${event.outcome.detail}`;
}
