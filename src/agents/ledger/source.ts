import { subjectKey } from "../../core/subject.ts";
import { type Edge, overriding, type Reading, type Source, type SubjectInfo } from "../../sources/source.ts";
import type { StateDatabase } from "../../state/database.ts";
import { knownAgents, workIn } from "./hours.ts";
import { ledger } from "./ledger.ts";

/** The same source with the ledger's agents in it: each is a subject, and calls the service that it runs in. */
export function withAgents<Inner extends Source>(source: Inner, db: StateDatabase): Inner {
  return overriding(source, {
    async subjects(window) {
      const [reading, agents] = await Promise.all([source.subjects(window), knownAgents(db)]);
      const subjects = new Map(reading.items.map((info) => [subjectKey(info), info]));
      const agentKeys = new Set(agents.map(subjectKey));
      for (const [key, info] of subjects) {
        // A service that sends agents' spans under their own names only hosts them.
        if (info.kind === "agent" && !agentKeys.has(key)) subjects.set(key, { ...info, kind: "service" });
      }
      for (const { guarded: _, firstSeen, lastSeen, ...agent } of agents) {
        if (firstSeen === undefined || lastSeen === undefined || firstSeen >= window.to || lastSeen < window.from)
          continue;
        const own: SubjectInfo = {
          ...agent,
          kind: "agent",
          version: "",
          firstSeen,
          lastSeen: Math.min(lastSeen, window.to),
        };
        subjects.set(subjectKey(agent), { ...(subjects.get(subjectKey(agent)) ?? own), kind: "agent" });
      }
      return { ...reading, items: [...subjects.values()] };
    },

    async edges(window) {
      const [reading, agents, work] = await Promise.all([source.edges(window), knownAgents(db), workIn(db, window)]);
      const hosting = agents.flatMap(({ subject, environment, namespace }) => {
        const caller = { subject, environment, namespace };
        return [...(work.get(subjectKey(caller))?.hosts ?? [])]
          .filter(([host, { calls }]) => host !== subject && calls > 0)
          .map(([host, counts]): Edge => ({ caller, callee: { ...caller, subject: host }, ...counts }));
      });
      return { ...reading, items: [...reading.items, ...hosting] };
    },

    toolCalls: async (query) => readingOf(await ledger.entries(db, { ...query, limit: query.limit + 1 }), query),
    modelCalls: async (query) => readingOf(await ledger.usage(db, { ...query, limit: query.limit + 1 }), query),
  });
}

function readingOf<Item>(items: readonly Item[], { limit, to }: { limit: number; to: number }): Reading<Item> {
  return { items: items.slice(0, limit), resolutionMs: 0, completeThrough: to, truncated: items.length > limit };
}
