import { formatNumber } from "../core/format.ts";
import { type SubjectRef, subjectKey } from "../core/subject.ts";
import type { StateDatabase } from "../state/database.ts";

export const MAX_AGENTS = 5000;
/** Anyone on the host can send telemetry, so the names in it must leave room for agents that have a credential. */
export const MAX_ANONYMOUS_AGENTS = 2000;

/** Holds the number of agents to its limit, within one transaction. */
export class Roster {
  readonly #db: StateDatabase;
  readonly #admitted = new Set<string>();
  #size: number | undefined;

  constructor(db: StateDatabase) {
    this.#db = db;
  }

  /** Why there is no room for the agent, or undefined if it is known or can be added. */
  async objection(agent: SubjectRef, authenticated: boolean): Promise<string | undefined> {
    const key = subjectKey(agent);
    if (this.#admitted.has(key)) return undefined;
    const agents = this.#db.selectFrom("agents");
    if (!(await agents.select("agent").where("agent", "=", key).executeTakeFirst())) {
      this.#size ??= Number((await agents.select(({ fn }) => fn.countAll().as("size")).executeTakeFirstOrThrow()).size);
      const limit = authenticated ? MAX_AGENTS : MAX_ANONYMOUS_AGENTS;
      if (this.#size >= limit) {
        const whose = authenticated ? "" : " for telemetry that has no token";
        return `There is no room for the agent ${agent.subject}: the limit${whose} is ${formatNumber(limit)} agents. Keep run and session ids out of agents' names.`;
      }
      this.#size++;
    }
    this.#admitted.add(key);
    return undefined;
  }
}
