import type { Config } from "../config/schema.ts";
import type { IdMaker } from "../core/digest.ts";
import { Refusal } from "../core/errors.ts";
import { formatDuration } from "../core/format.ts";
import { callHttp } from "../core/http.ts";
import { groupBy } from "../core/lists.ts";
import type { Redact } from "../core/redact.ts";
import { type Loop, steadily } from "../core/repeat.ts";
import { type Clock, SECOND } from "../core/time.ts";
import type { Detection } from "../detect/signal.ts";
import type { Step } from "../incidents/work.ts";
import { ownStore } from "../observe/destinations.ts";
import { SELF } from "../observe/records.ts";
import type { Maintenance } from "../policy/maintenance.ts";
import { sendTestSpan } from "../setup/test-span.ts";
import { setCursor } from "../state/cursors.ts";
import type { Journal } from "../state/journal.ts";
import type { TelemetryStore } from "../telemetry/store.ts";
import type { HealthView, Readiness } from "./alarm.ts";
import { openAlarms, reconcileAlarms, type Trouble } from "./alarms.ts";
import { allowancesIn } from "./deadlines.ts";
import { Meters } from "./meters.ts";
import { listenFor, sourceTrouble } from "./quiet.ts";
import type { HealthSettings } from "./settings.ts";
import { StoreCheck } from "./stores.ts";
import { type Fault, Watchdog } from "./watchdog.ts";

type Progress = Pick<Detection, "through" | "health">;

export interface HealthOptions {
  readonly config: Config;
  readonly journal: Journal;
  readonly store: Pick<TelemetryStore, "ingest" | "agentSpans">;
  readonly detection: Progress & { readonly outside: readonly { readonly name: string; readonly fold: Progress }[] };
  readonly maintenance: Pick<Maintenance, "covers">;
  readonly clock: Clock;
  /** Milliseconds that only ever go forward. */
  elapsed(): number;
  readonly newId: IdMaker;
  readonly redact: Redact;
  onError(error: unknown): void;
}

const CHECK_MS = 3 * SECOND;
const FAULTS_TOLD = 5;
const OTLP = "OpenTelemetry exporters";
const TITLES = { loop: "Nightdesk has stopped doing part of its work", step: "Nightdesk is stuck on an incident" };

/** Nightdesk's watch on itself, which every replica keeps. */
export class Health {
  readonly watchdog: Watchdog;
  readonly meters = new Meters();
  readonly #options: HealthOptions;
  readonly #allowances: Readonly<Record<Step, number>>;
  readonly #stores: Readonly<Record<"state" | "telemetry", StoreCheck>>;
  readonly #startedAt: number;
  /** By the name of a source: a count or a time, which changes when it is heard. */
  readonly #marks = new Map<string, number>();
  readonly #ingests = { stored: 0, failed: 0 };
  #ingestsAtCheck = { stored: 0, failed: 0 };
  #listeningSince: number;
  #through = 0;
  #isDraining = false;

  constructor(options: HealthOptions) {
    const { config, elapsed, clock } = options;
    this.#options = options;
    this.watchdog = new Watchdog(config.health.stuckAfter, elapsed, (...end) => this.meters.worked(...end));
    this.#allowances = allowancesIn(config);
    this.#stores = { state: new StoreCheck(elapsed), telemetry: new StoreCheck(elapsed) };
    this.#startedAt = this.#listeningSince = clock();
  }

  /** Runs a step of an incident under its deadline. */
  readonly supervise = (step: Step, incidentId: string, work: () => Promise<unknown>): Promise<void> =>
    this.watchdog.run({ kind: "step", name: step, of: incidentId, allowMs: this.#allowances[step] }, work);

  /** What the OTLP receivers write to. */
  receiving(store: Pick<TelemetryStore, "ingest">): Pick<TelemetryStore, "ingest"> {
    return {
      ingest: async (payload) => {
        const { signal, body } = payload;
        const bytes = body.length;
        try {
          const rejected = await store.ingest(payload);
          this.#ingests.stored += 1;
          this.meters.ingested(signal, bytes, rejected.count);
          return rejected;
        } catch (error) {
          if (!(error instanceof Refusal) || error.kind === "busy") this.#ingests.failed += 1;
          this.meters.notIngested(signal);
          throw error;
        }
      },
    };
  }

  start(): Loop[] {
    const { config, onError } = this.#options;
    const { heartbeat } = config.health;
    const checkTelemetry = this.watchdog.round("telemetry store", () => this.checkTelemetry());
    return [
      steadily(() => this.check(), CHECK_MS, onError),
      steadily(checkTelemetry, CHECK_MS, onError),
      ...(heartbeat ? [steadily(() => this.beat(heartbeat), heartbeat.every, onError)] : []),
    ];
  }

  drain(): void {
    this.#isDraining = true;
  }

  /** It asks nobody, so it is cheap, and answers while a store hangs. */
  readiness(ignored?: "telemetry"): Readiness {
    if (this.#isDraining) return { status: "draining" };
    const causes = (["state", "telemetry"] as const).flatMap((part) => {
      const problem = part === ignored ? undefined : this.#stores[part].problem();
      return problem === undefined ? [] : { part, problem: this.#options.redact(problem) };
    });
    return causes.length > 0 ? { status: "unavailable", causes } : { status: "ok" };
  }

  async view(): Promise<HealthView> {
    return { ...this.readiness(), alarms: await openAlarms(this.#options.journal.db) };
  }

  /** Raises and clears alarms. It always writes, so it is the test of the state store too. */
  async check(): Promise<void> {
    const { journal, config, maintenance, clock, newId, redact } = this.#options;
    await this.watchdog
      .run({ kind: "loop", name: "detection progress" }, async () => this.#requireProgress())
      .catch(() => {});
    const failing = troublesOf(this.watchdog.inspect(), redact);
    const [now, quietAfterMs] = [clock(), config.health.quietAfter];
    // Only a window over everything covers Nightdesk, and a store that is down explains the silence.
    if (maintenance.covers(SELF, now) || this.#stores.telemetry.problem()) this.#listeningSince = now;
    const marks = this.#sourceMarks();
    await this.#stores.state.ask(() =>
      journal.transact(async (db) => {
        await setCursor(db, "health checked", now);
        const troubles = [...failing];
        for (const [name, { mark, hasData }] of quietAfterMs ? marks : []) {
          const source = { name, isHeard: hasData && mark !== this.#marks.get(name) };
          const quiet = await listenFor(db, source, {
            now,
            quietAfterMs: Number(quietAfterMs),
            since: this.#listeningSince,
          });
          if (quiet && !failing.some(({ key }) => key === quiet.key)) troubles.push(quiet);
        }
        await reconcileAlarms(db, troubles, { now, startedAt: this.#startedAt, newId });
      }),
    );
    for (const [name, { mark }] of marks) this.#marks.set(name, mark);
  }

  /** While batches only fail it writes a span of its own, since a server that is not ready is sent no more. */
  checkTelemetry(): Promise<void> {
    const { store, clock } = this.#options;
    return this.#stores.telemetry.ask(async () => {
      await store.agentSpans(Number.MAX_SAFE_INTEGER, 1);
      const [before, now] = [this.#ingestsAtCheck, { ...this.#ingests }];
      if (now.failed > before.failed && now.stored === before.stored) await sendTestSpan(ownStore(store), clock());
      this.#ingestsAtCheck = now;
    });
  }

  /** Silent unless the stores answer and no replica has a loop that is stuck. */
  async beat(heartbeat: NonNullable<HealthSettings["heartbeat"]>): Promise<void> {
    const { status, alarms } = await this.view();
    if (status !== "ok" || alarms.some(({ kind }) => kind === "loop")) return;
    const reply = await callHttp(heartbeat).catch((cause) => {
      throw new Error("The heartbeat was not sent", { cause });
    });
    if (!reply.ok) throw new Error(`The heartbeat's URL answered ${reply.status}.`);
    this.meters.beat();
  }

  /** This also finds detection that no replica has taken on. */
  #requireProgress(): void {
    const { detection, config, clock } = this.#options;
    const [before, through] = [this.#through, detection.through()];
    this.#through = through;
    const lateMs = clock() - through - config.detection.lateness;
    if (through === before && lateMs > 2 * config.detection.bucket)
      throw new Error(through ? `Detection is ${formatDuration(lateMs)} behind.` : "Detection has not caught up.");
  }

  #sourceMarks(): Map<string, { mark: number; hasData: boolean }> {
    const { stored } = this.#ingests;
    const marks = new Map([[OTLP, { mark: stored, hasData: stored > 0 }]]);
    for (const { name, fold } of this.#options.detection.outside) {
      const mark = fold.through();
      marks.set(name, {
        mark,
        hasData: mark !== this.#marks.get(name) && fold.health().some(({ health }) => health !== "stale"),
      });
    }
    return marks;
  }
}

/** One cause tends to stop many things, so all loops share an alarm, and it stands for the steps too. */
function troublesOf(faults: readonly Fault[], redact: Redact): Trouble[] {
  const isBroad = faults.some(({ task, isOverdue }) => task.kind === "loop" && isOverdue);
  const groups = groupBy(faults, ({ task }) => (task.kind === "source" ? `source ${task.name}` : task.kind));
  return [...groups].flatMap(([key, group]) => {
    const [worst, ...rest] = group.toSorted((a, b) => Number(b.isOverdue) - Number(a.isOverdue));
    if (!worst) return [];
    const { kind, name } = worst.task;
    const more = group.length > FAULTS_TOLD ? [`And ${group.length - FAULTS_TOLD} more.`] : [];
    const text = redact([...[worst, ...rest].slice(0, FAULTS_TOLD).map((one) => one.text), ...more].join(" "));
    const isOverdue = worst.isOverdue && (kind === "loop" || !isBroad);
    return kind === "source"
      ? sourceTrouble(name, text, isOverdue)
      : { key, kind, title: TITLES[kind], text, isOverdue };
  });
}
