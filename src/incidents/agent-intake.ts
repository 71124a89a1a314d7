import type { ConductWatch } from "../agents/conduct/watch.ts";
import { DAY, type Instant, MINUTE, toInstant, toMs } from "../core/time.ts";
import { type IntakeContext, reconcile } from "./intake.ts";
import { getIncident } from "./store.ts";

/** How far back a restart looks for incidents that have ended. */
const REMEMBERED_MS = 30 * DAY;

/** Brings incidents into line with agents' conduct, and tells the detector of those that have ended. */
export class AgentIntake {
  readonly #conduct: ConductWatch;
  readonly #context: IntakeContext;
  #since: Instant | undefined;
  #told = new Set<string>();
  readonly #unreleased = new Set<string>();

  constructor(conduct: ConductWatch, context: IntakeContext) {
    this.#conduct = conduct;
    this.#context = context;
  }

  /** Keeps the detector up to date, and changes no incident. */
  async follow(now: number): Promise<void> {
    await this.#tellEndings(now);
    await this.#conduct.advance(now);
  }

  async watch(now: number): Promise<void> {
    await this.follow(now);
    // An ended incident lets go of its agent's signals, so that a repeat opens a new one at once.
    for (const id of this.#unreleased) {
      await this.#context.journal.transact((db) =>
        db.deleteFrom("held_signals").where("incident_id", "=", id).where("origin", "=", "agents").execute(),
      );
      this.#unreleased.delete(id);
    }
    await reconcile({ origin: "agents", signals: this.#conduct.fleet.firing() }, now, this.#context);
  }

  async #tellEndings(now: number): Promise<void> {
    const { journal } = this.#context;
    const ended = await journal.db
      .selectFrom("incidents")
      .select("id")
      .where("resolved_at", ">=", this.#since ?? toInstant(now - REMEMBERED_MS))
      .where("resolution", "!=", "merged")
      .execute();
    for (const { id } of ended.filter((row) => !this.#told.has(row.id))) {
      const { signals, resolution, resolvedAt = "" } = await getIncident(journal.db, id);
      const own = signals.filter(({ conduct }) => conduct);
      if (own.length === 0) continue;
      this.#unreleased.add(id);
      const as = resolution === "expected" ? resolution : "closed";
      for (const { key } of own) this.#conduct.fleet.end({ key, at: toMs(resolvedAt), as });
    }
    // An ending is stamped before it is committed, so each look overlaps the last.
    this.#since = toInstant(now - MINUTE);
    this.#told = new Set(ended.map(({ id }) => id));
  }
}
