import type { Principal } from "../access/principal.ts";
import { Actions } from "../actions/actions.ts";
import type { Operations } from "../actions/target.ts";
import type { ConductWatch } from "../agents/conduct/watch.ts";
import type { Guard } from "../agents/guard/guard.ts";
import { AlertIntake, type AlertIntakeOptions } from "../alerts/intake.ts";
import type { Decision, InboxApproval } from "../approvals/approval.ts";
import { weigh } from "../approvals/endorsements.ts";
import { getApproval } from "../approvals/store.ts";
import type { Config } from "../config/schema.ts";
import type { IdMaker } from "../core/digest.ts";
import { createRedactor } from "../core/redact.ts";
import { type Clock, SECOND } from "../core/time.ts";
import type { Detection } from "../detect/signal.ts";
import type { Lookups } from "../investigate/lookups/lookups.ts";
import type { Models } from "../investigate/model/models.ts";
import { Probes } from "../investigate/probes.ts";
import { Reader } from "../investigate/reader.ts";
import { localQueue, type OpenQueue } from "../replicas/queue.ts";
import type { Source } from "../sources/source.ts";
import type { Journal } from "../state/journal.ts";
import { AgentIntake } from "./agent-intake.ts";
import type { Incident } from "./incident.ts";
import { Incidents } from "./incidents.ts";
import type { Command } from "./inputs.ts";
import { type IntakeContext, reconcile } from "./intake.ts";
import type { Complaint, Opened } from "./reported/report.ts";
import { watchReports } from "./reported/symptoms.ts";
import { Runner, type RunnerOptions } from "./runner.ts";
import type { StepContext } from "./steps/context.ts";
import { expectationsIn } from "./store.ts";

export interface DeskOptions extends Pick<RunnerOptions, "supervise"> {
  readonly journal: Journal;
  readonly source: Source;
  /** For opening incidents, which never waits on a vendor. Default: `source`. */
  readonly atHand?: Source;
  readonly detection: Detection;
  readonly conduct: ConductWatch;
  /** Replay has none, since it holds no call. */
  readonly guard?: Pick<Guard, "decide">;
  /** How late the slowest outside source has its series, and its agents' spans. Deadlines allow for it. */
  readonly lagMs?: { readonly series: number; readonly agents: number };
  readonly models?: Models;
  readonly lookups?: Lookups;
  readonly operations?: Operations;
  readonly inMaintenance?: AlertIntakeOptions["inMaintenance"];
  /** Hands out steps among replicas. Default: all run here. */
  readonly steps?: OpenQueue;
  readonly progress?: RunnerOptions["progress"];
  readonly config: Config;
  readonly clock: Clock;
  readonly newId: IdMaker;
  /** Hears of a step that threw. The step is tried again at the next wake. */
  onError(error: unknown): void;
}

/** The loop from signal to resolution. It keeps no time of its own, so live use and replay drive the same code. */
export class Desk {
  readonly incidents: Incidents;
  readonly alerts: AlertIntake;
  readonly #intake: IntakeContext;
  readonly #options: DeskOptions;
  readonly #probes: Probes;
  readonly #steps: StepContext;
  readonly #runner: Runner;
  readonly #agentIntake: AgentIntake;
  #reports = { through: 0, judged: Promise.resolve() };

  constructor(options: DeskOptions) {
    const { journal, detection, config, clock, newId, lagMs = { series: 0, agents: 0 } } = options;
    this.#options = options;
    this.#probes = new Probes(config.probes);
    this.incidents = new Incidents({
      journal,
      settings: { ...config.incidents, verifyWithin: config.incidents.verifyWithin + lagMs.series },
      policy: { ...config, inMaintenance: options.inMaintenance },
      bucketMs: config.detection.bucket,
      settleMs: config.detection.lateness + lagMs.agents + SECOND,
      hasModel: options.models !== undefined,
      clock,
      newId,
    });
    const redact = createRedactor(config.secrets);
    this.#intake = { journal, incidents: this.incidents, source: options.atHand ?? options.source };
    this.#agentIntake = new AgentIntake(options.conduct, this.#intake);
    this.alerts = new AlertIntake({ ...this.#intake, config, clock, inMaintenance: options.inMaintenance });
    this.#steps = {
      db: journal.db,
      incidents: this.incidents,
      detection,
      actions: new Actions(config.actions, redact, clock, options.operations),
      redact,
      probes: this.#probes,
      models: options.models,
      settings: config,
      clock,
      newReader: () => this.newReader(),
    };
    const { onError, steps: openQueue = localQueue(onError), progress } = options;
    this.#runner = new Runner(this.#steps, { openQueue, progress, supervise: options.supervise, onError });
  }

  newReader(): Reader {
    return new Reader({ ...this.#options, probes: this.#probes });
  }

  /** Folds in the buckets that have closed, and opens, grows and quietens incidents to match. */
  async watch(): Promise<void> {
    const { detection, clock } = this.#options;
    await this.#agentIntake.watch(clock());
    await detection.advance(clock());
    const firing = { origin: "detector", signals: detection.firing(), lapsed: detection.lapsed() } as const;
    await reconcile(firing, clock(), this.#intake);
  }

  /** On a replica where `watch` does not run: the guard and the lists still need to know agents' conduct. */
  follow(): Promise<void> {
    return this.#agentIntake.follow(this.#options.clock());
  }

  /** Judges what people reported on the latest data. It reads the source, so it runs apart from `watch`. */
  watchReports(): Promise<void> {
    const through = this.#options.detection.through();
    if (through !== this.#reports.through) {
      const judged = this.#reports.judged.then(() => watchReports(this.#steps)).catch(this.#options.onError);
      this.#reports = { through, judged };
    }
    return this.#reports.judged;
  }

  /** Opens an incident from a person's words. */
  async investigate(complaint: Complaint, actor: string): Promise<Opened> {
    const { journal, source, detection, config, clock, newId } = this.#options;
    const { interpret, signalsOf } = await import("./reported/report.ts");
    const around = { source, now: clock(), through: detection.through(), bucketMs: config.detection.bucket };
    const reading = await interpret(complaint, around);
    const signals = signalsOf({ text: this.#steps.redact(complaint.text), actor, key: newId("rep") }, reading);
    const incident = await journal.transact((db) => this.incidents.openIn(db, signals, actor));
    await this.wake();
    return { incident, reading };
  }

  /** Starts the steps that are due. */
  wake(): Promise<void> {
    return this.#runner.wake();
  }

  /** Resolves once no step is running. */
  idle(): Promise<void> {
    return this.#runner.idle();
  }

  async command(id: string, command: Command, actor: string): Promise<Incident> {
    const incident = await this.incidents.command(id, command, actor);
    for (const expectation of expectationsIn(incident)) this.#options.detection.expect(expectation);
    await this.wake();
    return incident;
  }

  /** The one way in for a person's decision. A bare name is an approver with no teams of their own, as in Slack. */
  async decide(approvalId: string, given: Decision, who: Principal | string): Promise<InboxApproval> {
    const { journal, config, clock } = this.#options;
    const { db } = journal;
    const by: Principal = typeof who === "string" ? { actor: who, person: { name: who }, role: "approver" } : who;
    const decision =
      config.approvals.length === 0
        ? given
        : await journal.transact((writer) => weigh(writer, { approvalId, decision: given, by }, config, clock()));
    const approval = await getApproval(db, approvalId);
    if (!decision) return approval;
    if (approval.request.kind === "call") await this.#options.guard?.decide(approval, decision, by.actor);
    else await this.command(approval.owner, { kind: "decide", approvalId, decision }, by.actor);
    return getApproval(db, approvalId);
  }
}
