import { digestOf } from "../../core/digest.ts";
import { isTooDeep } from "../../core/json.ts";
import { entryOf } from "../../core/maps.ts";
import { subjectKey } from "../../core/subject.ts";
import { floorTo, MINUTE, SECOND } from "../../core/time.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { ToolExecution } from "../spans/activity.ts";
import type { LedgerEntry } from "./entry.ts";
import { knownAgents } from "./hours.ts";
import type { Sighting } from "./traces.ts";

const CLOCK_SKEW_MS = 5 * SECOND;

/**
 * Finds the guard's entries for calls whose spans carry no id of the guard's, as behind an MCP gateway: the same agent,
 * tool and arguments, asked while the span was open. Gives the entry's id by the sighting's.
 */
export async function matchGuarded(
  db: StateDatabase,
  sightings: readonly Sighting<ToolExecution>[],
): Promise<Map<string, string>> {
  const matches = new Map<string, string>();
  if (sightings.length === 0) return matches;
  const guarded = (await knownAgents(db)).filter((agent) => agent.guarded);
  const groups = new Map<string, Sighting<ToolExecution>[]>();
  for (const sighting of sightings) {
    const { agent, time } = sighting.call;
    entryOf(groups, subjectKey(agent) + floorTo(time, MINUTE), () => []).push(sighting);
  }
  const taken = new Set<string>();
  for (const group of groups.values()) {
    const calls = group.map(({ call }) => call);
    // A client that was told no environment still means the agent that telemetry names.
    const keys = guarded
      .filter(({ subject, environment }) =>
        calls.some(({ agent }) => agent.subject === subject && [agent.environment, ""].includes(environment)),
      )
      .map(subjectKey);
    if (keys.length === 0) continue;
    const rows = await db
      .selectFrom("ledger")
      .select("data")
      .where("agent", "in", keys)
      .where("time", ">=", Math.min(...calls.map(({ time }) => time)) - CLOCK_SKEW_MS)
      .where("time", "<=", Math.max(...calls.map(({ time, durationMs }) => time + durationMs)) + CLOCK_SKEW_MS)
      .where("decision", "is not", null)
      .where("seen_as", "is", null)
      .orderBy("time")
      .execute();
    const candidates = new Map<string, LedgerEntry[]>();
    for (const entry of rows.map(({ data }): LedgerEntry => JSON.parse(data))) {
      // A span that did not record its arguments matches by the tool alone.
      for (const sign of [entry.callId, entry.args, undefined])
        entryOf(candidates, digestOf([entry.tool, sign]), () => []).push(entry);
    }
    for (const { id, call } of group) {
      const args = isTooDeep(call.args) ? undefined : call.args;
      const match = candidates
        .get(digestOf([call.tool, call.guarded ? call.callId : args]))
        ?.find(
          (entry) =>
            !taken.has(entry.id) &&
            (entry.traceId ?? call.traceId) === call.traceId &&
            entry.time >= call.time - CLOCK_SKEW_MS &&
            entry.time <= call.time + call.durationMs + CLOCK_SKEW_MS,
        );
      if (!match) continue;
      taken.add(match.id);
      matches.set(id, match.id);
    }
  }
  return matches;
}
