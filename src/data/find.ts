import { isSuspect } from "../agents/conduct/conduct.ts";
import type { LedgerEntry } from "../agents/ledger/entry.ts";
import { Refusal } from "../core/errors.ts";
import { plural } from "../core/format.ts";
import { toInstant, toMs } from "../core/time.ts";
import type { Incident } from "../incidents/incident.ts";
import { getIncident, openIncidents } from "../incidents/store.ts";
import { traceIdOf } from "../observe/records.ts";
import type { StateDatabase } from "../state/database.ts";
import { isHeldCall, isIncident, isInUse } from "./rewrite.ts";
import { scan } from "./scan.ts";
import { Scrubber } from "./scrub.ts";

export interface ErasureRequest {
  readonly incidentId?: string;
  readonly runs: readonly string[];
  readonly values: readonly string[];
}

/** Where the state holds what a request names. */
export class Findings {
  /** Ids in the ledger. */
  readonly calls: string[] = [];
  readonly traceIds = new Set<string>();
  /** Incidents and held calls, which are each erased from as one. */
  readonly streams = new Set<string>();
  /** Positions of events in other streams. */
  readonly strays: number[] = [];
  readonly modelCalls: string[] = [];
  readonly alerts: string[] = [];
  readonly changes: string[] = [];
  readonly agents: string[] = [];
  entries = 0;
  evidence = 0;
  /** What cannot go yet, a sentence each. */
  readonly waiting = new Set<string>();
  /** What never goes, a sentence each. */
  readonly kept = new Set<string>();
  readonly scrubber: Scrubber;
  readonly #db: StateDatabase;
  readonly #ids = new Set<string>();

  private constructor(db: StateDatabase, values: readonly string[]) {
    this.#db = db;
    this.scrubber = new Scrubber({ values, ids: this.#ids });
  }

  static async of(db: StateDatabase, request: ErasureRequest): Promise<Findings> {
    const findings = new Findings(db, request.values);
    const incidents = request.incidentId === undefined ? [] : await findings.#incidents(request.incidentId);
    await findings.#inLedger(request, incidents);
    await findings.#inJournal();
    await findings.#elsewhere(request.values.length > 0);
    return findings;
  }

  /** With those that were merged into it, whose signals it copied. */
  async #incidents(id: string): Promise<Incident[]> {
    const incident = await getIncident(this.#db, id);
    if (!incident.resolution) throw new Refusal("conflict", `${id} is open. Close it, and then erase it.`);
    this.#ids.add(id);
    this.traceIds.add(traceIdOf(id));
    const endings = this.#db.selectFrom("events").select("stream").where("type", "=", "incident.resolved");
    const merged = await endings.where("data", "=", JSON.stringify({ resolution: "merged", note: id })).execute();
    const all = [incident];
    for (const { stream } of merged) all.push(...(await this.#incidents(stream)));
    return all;
  }

  async #inLedger({ runs, values }: ErasureRequest, incidents: readonly Incident[]): Promise<void> {
    const ledger = this.#db.selectFrom("ledger").select(["row", "due", "data"]);
    const open = await openIncidents(this.#db);
    const take = (entry: LedgerEntry, { due, data }: { due: number | null; data: string }, byName: boolean): void => {
      if (this.#ids.has(entry.id)) return;
      const accuser = open.find((incident) => accuses(incident, entry));
      if (accuser) this.#waitFor(accuser.id);
      else if (due !== null) this.#waitFor(entry.id);
      else {
        this.#ids.add(entry.id);
        if (this.scrubber.json(data) !== data) this.calls.push(entry.id);
        if (byName && entry.traceId) this.traceIds.add(entry.traceId);
      }
    };

    for (const run of runs) {
      const modelCalls = await this.#db.selectFrom("model_calls").select("data").where("run_id", "=", run).execute();
      for (const { data } of modelCalls) this.traceIds.add(JSON.parse(data).traceId);
      let isKnown = modelCalls.length > 0;
      for await (const row of scan(ledger.where("run_id", "=", run), "row")) {
        take(JSON.parse(row.data), row, true);
        isKnown = true;
      }
      if (!isKnown) throw new Refusal("not-found", `The ledger holds no run ${run}.`);
    }
    for (const run of runs) this.#ids.add(run);

    for (const incident of incidents.filter(({ signals }) => signals.some(({ conduct }) => conduct))) {
      const from = Math.min(...incident.signals.map(({ onsetAt }) => toMs(onsetAt)));
      const during = ledger.where("time", ">=", from).where("time", "<=", toMs(incident.updatedAt));
      for await (const row of scan(during, "row")) {
        const entry: LedgerEntry = JSON.parse(row.data);
        if (accuses(incident, entry)) take(entry, row, true);
      }
    }

    if (values.length === 0) return;
    for await (const row of scan(ledger, "row")) {
      if (!this.scrubber.mentions(row.data)) continue;
      const left = this.scrubber.json(row.data);
      if (left !== row.data) take(JSON.parse(row.data), row, false);
      if (this.scrubber.mentions(left))
        this.kept.add("It is the name or id of an agent, a tool, a call or an approver.");
    }
  }

  async #inJournal(): Promise<void> {
    const { scrubber } = this;
    let permanent = 0;
    const events = this.#db.selectFrom("events").select(["position", "stream", "actor", "data"]);
    for await (const { position, stream, actor, data } of scan(events, "position")) {
      const left = PERMANENT.test(stream) ? data : scrubber.json(data, stream);
      if (scrubber.mentions(actor) || scrubber.mentions(left)) permanent += 1;
      if (left === data) continue;
      if (!isIncident(stream) && !isHeldCall(stream)) this.strays.push(position);
      else if (!(await this.#takeStream(stream))) continue;
      this.entries += 1;
    }
    if (permanent > 0) {
      const entries = plural(permanent, "entry", "entries");
      this.kept.add(`It names who acted, or on what, in ${entries} of the audit log. That is never erased.`);
    }
    for await (const { stream, data } of scan(this.#db.selectFrom("evidence").selectAll(), "id")) {
      if (scrubber.evidence(data, stream) !== data && (await this.#takeStream(stream))) this.evidence += 1;
    }
  }

  async #elsewhere(byValue: boolean): Promise<void> {
    const [db, { scrubber }] = [this.#db, this];
    const changes = (data: string | null): boolean => data !== null && scrubber.json(data) !== data;
    for await (const { agent, state } of scan(db.selectFrom("agents").select(["agent", "state"]), "agent")) {
      if (changes(state)) this.agents.push(agent);
    }
    if (!byValue) return;
    for await (const { key, data } of scan(db.selectFrom("alerts").select(["key", "data"]), "key")) {
      if (changes(data)) this.alerts.push(key);
    }
    for await (const { id, data } of scan(db.selectFrom("changes").select(["id", "data"]), "id")) {
      if (changes(data)) this.changes.push(id);
    }
    const modelCalls = db.selectFrom("model_calls").select(["position", "id", "run_id"]);
    for await (const { id, run_id } of scan(modelCalls, "position")) {
      if (scrubber.mentions(run_id)) this.modelCalls.push(id);
    }
    for await (const { key } of scan(db.selectFrom("held_signals").select("key"), "key")) {
      if (scrubber.mentions(key)) this.waiting.add("A signal that names it is still firing.");
    }
    // Forgetting a charge would let a budget be spent twice.
    const accounts = db.selectFrom("budget_charges").groupBy("account");
    const lasting = accounts.select(({ fn }) => ["account", fn.max("expires").as("expires")]);
    for await (const { account, expires } of scan(lasting, "account")) {
      if (!scrubber.mentions(account)) continue;
      this.waiting.add(`A budget counts it until ${toInstant(expires)}, and forgets it by itself a day later.`);
    }
  }

  async #takeStream(stream: string): Promise<boolean> {
    if (this.streams.has(stream) || !(await isInUse(this.#db, stream))) this.streams.add(stream);
    else this.#waitFor(stream);
    return this.streams.has(stream);
  }

  #waitFor(id: string): void {
    this.waiting.add(isIncident(id) ? `${id} is open, and needs it. Close it.` : `${id} is held or running.`);
  }
}

/** The records of access, of policy and of the log itself. */
const PERMANENT = /^(tokens|configuration|data|seals|expiries|rewrites|exports)$/;

function accuses({ signals, containment }: Incident, entry: LedgerEntry): boolean {
  return signals.some((signal) => isSuspect(signal, entry)) || containment.calls.some(({ id }) => id === entry.id);
}
