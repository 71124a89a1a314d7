import { setImmediate } from "node:timers/promises";
import { loadPricing, type Price, type Pricing } from "../../core/prices.ts";
import { sameSubject } from "../../core/subject.ts";
import { type Clock, MINUTE } from "../../core/time.ts";
import { cursorOf, setCursor } from "../../state/cursors.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { Journal } from "../../state/journal.ts";
import type { TelemetryStore } from "../../telemetry/store.ts";
import { chargesOf } from "../budgets.ts";
import { Roster } from "../roster.ts";
import { type AgentSettings, settingsOf } from "../settings.ts";
import type { ToolExecution } from "../spans/activity.ts";
import { Accounts } from "./accounts.ts";
import { Book, entryId } from "./book.ts";
import type { LedgerEntry } from "./entry.ts";
import { matchGuarded } from "./matching.ts";
import { breachesOf, observedEntry, observedUsage } from "./observed.ts";
import { withOutcome } from "./outcome.ts";
import { type Sighting, Traces } from "./traces.ts";

export interface FillerOptions {
  readonly journal: Journal;
  readonly telemetry: Pick<TelemetryStore, "agentSpans">;
  /** Names the cursor, for spans from somewhere other than the store. */
  readonly cursor?: string;
  readonly config: { readonly agents: readonly AgentSettings[]; readonly prices: readonly Price[] };
  readonly clock: Clock;
  /** Told, at most once a minute, that calls are being left out. */
  onError?(error: unknown): void;
}

/** Small enough that the guard, which shares the database, does not wait long behind one. */
const SPANS_PER_COMMIT = 400;

/** Fills the ledger from telemetry. Entries and the cursor commit together, and reading a span again changes nothing. */
export class Filler {
  readonly #options: FillerOptions;
  #traces = new Traces();
  #read: number | undefined;
  #pricing: Pricing | undefined;
  #objectedAt = -Infinity;
  #filling: Promise<unknown> = Promise.resolve();

  constructor(options: FillerOptions) {
    this.#options = options;
  }

  /** Reads the spans that are stored, or until `signal` stops it. `final` says that no more will come. */
  fill({ final = false, signal }: { final?: boolean; signal?: AbortSignal } = {}): Promise<void> {
    const filling = this.#filling.then(async () => {
      while (!signal?.aborted && (await this.#step(final))) await setImmediate();
    });
    this.#filling = filling.catch(() => this.rewind());
    return filling;
  }

  /** What was only in memory is read again from the stored cursor. Not while it fills. */
  rewind(): void {
    this.#traces = new Traces();
    this.#read = undefined;
  }

  /** Whether there may be more to read. */
  async #step(final: boolean): Promise<boolean> {
    const { journal, telemetry, cursor = "spans", config, clock } = this.#options;
    this.#read ??= await cursorOf(journal.db, cursor);
    const spans = await telemetry.agentSpans(this.#read, SPANS_PER_COMMIT);
    const more = spans.length === SPANS_PER_COMMIT;
    this.#read = spans.at(-1)?.position ?? this.#read;
    this.#traces.add(spans, clock());
    const sightings = this.#traces.take(clock(), final && !more);
    if (spans.length + sightings.length === 0) return false;
    if (sightings.some(({ call }) => call.kind === "model")) this.#pricing ??= await loadPricing(config.prices);
    const done = (this.#traces.firstWaiting() ?? this.#read + 1) - 1;
    await journal.transact(async (db) => {
      await this.#write(db, await this.#withRoom(db, sightings));
      await setCursor(db, cursor, done);
    });
    return more;
  }

  async #withRoom(db: StateDatabase, sightings: readonly Sighting[]): Promise<Sighting[]> {
    const { clock, onError } = this.#options;
    const roster = new Roster(db);
    const admitted: Sighting[] = [];
    for (const sighting of sightings) {
      const objection = await roster.objection(sighting.call.agent, sighting.authenticated);
      if (!objection) admitted.push(sighting);
      else if (clock() - this.#objectedAt >= MINUTE) {
        this.#objectedAt = clock();
        onError?.(new Error(`Calls are left out of the ledger. ${objection}`));
      }
    }
    return admitted;
  }

  async #write(db: StateDatabase, sightings: readonly Sighting[]): Promise<void> {
    const book = new Book(db);
    const tools: Sighting<ToolExecution>[] = [];
    for (const sighting of sightings) {
      const { call, firstId, authenticated } = sighting;
      if (call.kind === "tool") tools.push({ ...sighting, call });
      else book.putUsage(firstId, observedUsage(call, authenticated, this.#pricing?.(call)));
    }
    tools.sort((a, b) => a.call.time - b.call.time);

    const ids = [...new Set(tools.flatMap(({ id, firstId }) => [id, firstId]))];
    // A client that cannot stamp its span may have given the guard the library's own call id.
    const borrowedId = ({ call }: Sighting<ToolExecution>): string => entryId(call.traceId, call.callId, call.tool);
    await book.load([...new Set([...ids, ...tools.map(borrowedId)])]);
    await book.load(ids, "seen_as");
    const entryFor = (sighting: Sighting<ToolExecution>): LedgerEntry | undefined => {
      const borrowed = book.get(borrowedId(sighting));
      return book.get(sighting.firstId) ?? book.get(sighting.id) ?? (borrowed?.spanId ? undefined : borrowed);
    };
    const matches = await matchGuarded(
      db,
      tools.filter((sighting) => !entryFor(sighting)),
    );
    await book.load([...matches.values()]);

    const accounts = { observed: new Accounts(db, "observed"), anonymous: new Accounts(db, "anonymous") };
    for (const sighting of tools) {
      const { id, authenticated } = sighting;
      const known = entryFor(sighting) ?? book.get(matches.get(id) ?? id);
      const seenAs = known && (known.guard || known.id !== id) ? id : undefined;
      if (known?.guard) book.put(this.#joined(known, sighting), { seenAs });
      else if (authenticated || !known?.authenticated) {
        book.put(await this.#observed(sighting, known, accounts[authenticated ? "observed" : "anonymous"]), { seenAs });
      }
    }
    for (const one of [accounts.observed, accounts.anonymous, book]) await one.save();
  }

  /** The guard's record stands. Telemetry adds the outcome only if the client gave none and the span may speak for it. */
  #joined(entry: LedgerEntry, { call, service, authenticated }: Sighting<ToolExecution>): LedgerEntry {
    const linked = { ...entry, traceId: call.traceId, spanId: call.spanId, service, durationMs: call.durationMs };
    const unreported = entry.outcome === "running" || entry.outcome === "unknown";
    if (!unreported || !authenticated || !sameSubject(entry.agent, call.agent)) return linked;
    return withOutcome(linked, call, settingsOf(this.#options.config.agents, entry.agent));
  }

  async #observed(
    { call, id, service, authenticated }: Sighting<ToolExecution>,
    known: LedgerEntry | undefined,
    accounts: Accounts,
  ): Promise<LedgerEntry> {
    const settings = settingsOf(this.#options.config.agents, call.agent);
    const kept = known?.authenticated === authenticated ? known : undefined;
    const entry = {
      ...observedEntry(
        { ...call, args: call.args ?? kept?.args, result: call.result ?? kept?.result },
        settings,
        authenticated,
      ),
      id: known?.id ?? id,
      service,
      undone: known?.undone,
      undoSentBy: known?.undoSentBy,
    };
    if (known && sameSubject(known.agent, call.agent)) return { ...entry, broke: known.broke };
    const charges = chargesOf(entry, settings);
    const broke = breachesOf(entry, settings, await accounts.spent(charges, call.time));
    await accounts.charge(charges, call.time);
    return { ...entry, broke };
  }
}
