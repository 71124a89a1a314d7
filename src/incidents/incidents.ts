import { LRUCache } from "lru-cache";
import { NIGHTDESK } from "../core/actor.ts";
import type { IdMaker } from "../core/digest.ts";
import { type Clock, toInstant } from "../core/time.ts";
import type { Signal } from "../detect/signal.ts";
import type { Evidence } from "../investigate/evidence.ts";
import { saveEvidence } from "../investigate/evidence-store.ts";
import type { StateDatabase } from "../state/database.ts";
import { type Journal, readStream, type Stamp } from "../state/journal.ts";
import { obey } from "./commands.ts";
import { Control, type Policy } from "./control.ts";
import type { IncidentEvent } from "./events.ts";
import { evolve } from "./evolve.ts";
import type { Incident } from "./incident.ts";
import type { Command, Report } from "./inputs.ts";
import type { Moment } from "./moves.ts";
import { open } from "./reactions.ts";
import type { IncidentSettings } from "./settings.ts";
import { causeOf } from "./status.ts";
import { getIncident, incidentBlaming, record } from "./store.ts";

export interface IncidentsOptions {
  readonly journal: Journal;
  readonly settings: IncidentSettings;
  readonly policy: Policy;
  readonly bucketMs: number;
  readonly settleMs: number;
  readonly hasModel?: boolean;
  readonly clock: Clock;
  readonly newId: IdMaker;
}

/** The only writer of incidents: it loads one, asks the state machine, and appends the answer, in one transaction. */
export class Incidents {
  readonly #options: IncidentsOptions;
  /** Only what has committed, so that a rollback cannot leave it wrong. */
  readonly #folded = new LRUCache<string, Incident>({ max: 1000 });

  constructor(options: IncidentsOptions) {
    this.#options = options;
  }

  /** Folds only the events since the last look, so that a long history does not slow each pulse. */
  async get(id: string): Promise<Incident> {
    const incident = await this.#load(this.#options.journal.db, id);
    this.#folded.set(id, incident);
    return incident;
  }

  command(id: string, command: Command, actor: string): Promise<Incident> {
    return this.#options.journal.transact(async (db) => {
      const [incident, moment] = [await this.#load(db, id), this.#moment()];
      await this.#control(db, incident, moment).admit(command);
      return record(db, incident, obey(incident, command, moment), stampOf(moment, actor));
    });
  }

  /** Returns the events that the report caused. Its evidence is kept only if there are any. */
  report(id: string, report: Report, evidence: readonly Evidence[] = []): Promise<IncidentEvent[]> {
    return this.#options.journal.transact(async (db) => {
      const unique = report.kind === "investigated" ? await this.#joinSameCause(db, id, report) : report;
      const events = await this.reportIn(db, id, unique);
      if (events.length > 0) await saveEvidence(db, id, evidence);
      return events;
    });
  }

  async reportIn(db: StateDatabase, id: string, report: Report): Promise<IncidentEvent[]> {
    const [incident, moment] = [await this.#load(db, id), this.#moment()];
    const events = await this.#control(db, incident, moment).react(report);
    await record(db, incident, events, stampOf(moment));
    return events;
  }

  /** For asking what would be allowed now. Only a report's own transaction settles it. */
  controlOver(incident: Incident): Control {
    return this.#control(this.#options.journal.db, incident, this.#moment());
  }

  openIn(db: StateDatabase, signals: readonly [Signal, ...Signal[]], actor?: string): Promise<Incident> {
    return record(db, this.#options.newId("inc"), open(signals), stampOf(this.#moment(), actor));
  }

  /** Hands an incident's signals to another and ends it, unless it is in the middle of an action. */
  async mergeIn(db: StateDatabase, id: string, into: string): Promise<boolean> {
    const { signals } = await this.#load(db, id);
    if ((await this.reportIn(db, id, { kind: "merged", into })).length === 0) return false;
    const raised = signals
      // An agent's calls still need deciding on after its signal has cleared.
      .filter(({ clearedAt, conduct }) => !clearedAt || conduct)
      .map(({ raisedAt: _, clearedAt: __, ...signal }) => signal);
    await this.reportIn(db, into, { kind: "signals", raised });
    return true;
  }

  /** Two incidents with one cause are one outage, and must never each get a fix. */
  async #joinSameCause(db: StateDatabase, id: string, report: Report & { kind: "investigated" }): Promise<Report> {
    const cause = causeOf(report.diagnosis);
    const other = cause && (await incidentBlaming(db, cause));
    if (other === undefined || other === id) return report;
    if ((await this.#load(db, id)).investigating?.round !== report.round) return report;
    if ((await this.mergeIn(db, id, other)) || (await this.mergeIn(db, other, id))) return report;
    return { ...report, plan: { reason: `${other} has the same cause, and any fix is proposed there.` } };
  }

  async #load(db: StateDatabase, id: string): Promise<Incident> {
    const known = this.#folded.get(id);
    const folded = known && (await readStream<IncidentEvent>(db, id, known.seq)).reduce(evolve, known);
    // Once it is over it may be erased from, here or on another replica.
    return folded && !folded.resolution ? folded : getIncident(db, id);
  }

  #control(db: StateDatabase, incident: Incident, moment: Moment): Control {
    return new Control(db, this.#options.policy, incident, moment);
  }

  #moment(): Moment {
    return { ...this.#options, now: this.#options.clock() };
  }
}

function stampOf({ now }: Moment, actor = NIGHTDESK): Stamp {
  return { at: toInstant(now), actor };
}
