import { floorTo, SECOND, toMs } from "../core/time.ts";
import type { OpenQueue, Queue } from "../replicas/queue.ts";
import type { Incident } from "./incident.ts";
import { actStep } from "./steps/act.ts";
import { answerStep } from "./steps/answer.ts";
import { surveyStep, undoStep } from "./steps/contain.ts";
import type { StepContext } from "./steps/context.ts";
import { draftStep } from "./steps/draft.ts";
import { investigateStep } from "./steps/investigate.ts";
import { verifyStep } from "./steps/verify.ts";
import { dueIncidents } from "./store.ts";
import { LANES, type Lane, nextStep, type Step } from "./work.ts";

const STEPS: Readonly<Record<Step, (incident: Incident, context: StepContext) => Promise<unknown>>> = {
  timer: ({ id }, { incidents }) => incidents.report(id, { kind: "timer" }),
  investigate: investigateStep,
  act: actStep,
  verify: verifyStep,
  survey: surveyStep,
  undo: undoStep,
  answer: answerStep,
  draft: draftStep,
};

const SURVEY_EVERY_MS = 2 * SECOND;

export interface RunnerOptions {
  readonly openQueue: OpenQueue;
  /** Absent where detection always runs in the same process, and is ahead of every step. */
  readonly progress?: {
    /** Learns how far detection has got, so that a step reads at least the data that raised its signals. */
    refresh(): Promise<void>;
    /** False while detection is catching up, when a lack of recent data says nothing about a service. */
    isCurrent(): boolean;
  };
  /** Holds a step to its deadline. */
  supervise?(step: Step, incidentId: string, work: () => Promise<unknown>): Promise<void>;
  onError(error: unknown): void;
}

/** Does the work that incidents owe: one step at a time in each lane of each, and side by side across them. */
export class Runner {
  readonly #context: StepContext;
  readonly #options: RunnerOptions;
  readonly #queue: Queue;
  /** What each lane's last look saw, so that the same data is not judged again. */
  readonly #seen = new Map<string, string>();

  constructor(context: StepContext, options: RunnerOptions) {
    this.#context = context;
    this.#options = options;
    this.#queue = options.openQueue((key) => this.#work(key));
  }

  /** Starts whatever is due and does not wait for it, so that one slow target holds up no other incident. */
  async wake(): Promise<void> {
    const due = await dueIncidents(this.#context.db, this.#context.clock());
    const keys = new Set(due.flatMap((id) => LANES.map((lane) => `${id} ${lane}`)));
    for (const key of this.#seen.keys()) if (!keys.has(key)) this.#seen.delete(key);
    const owed: string[] = [];
    for (const id of due) {
      const incident = await this.#context.incidents.get(id).catch(this.#options.onError);
      for (const lane of LANES) if (incident && this.#owed(incident, lane)) owed.push(`${id} ${lane}`);
    }
    await this.#queue.offer(owed);
  }

  idle(): Promise<void> {
    return this.#queue.idle();
  }

  #owed(incident: Incident, lane: Lane): Step | undefined {
    const step = nextStep(incident, lane, this.#context.clock());
    if (!step || (step === "verify" && this.#options.progress?.isCurrent() === false)) return undefined;
    const outlook = this.#outlookOf(step, incident);
    return outlook !== undefined && this.#seen.get(`${incident.id} ${lane}`) === outlook ? undefined : step;
  }

  async #work(key: string): Promise<void> {
    const [id, lane] = key.split(" ") as [string, Lane];
    for (let lastSeq = 0; ; ) {
      const incident = await this.#context.incidents.get(id);
      await this.#options.progress?.refresh();
      const step = this.#owed(incident, lane);
      if (!step || incident.seq === lastSeq) return;
      const outlook = this.#outlookOf(step, incident);
      lastSeq = incident.seq;
      const work = (): Promise<unknown> => STEPS[step](incident, this.#context);
      await (this.#options.supervise?.(step, id, work) ?? work());
      if (outlook !== undefined) this.#seen.set(key, outlook);
    }
  }

  /** For the steps that only look: it changes whenever another look could see more. */
  #outlookOf(step: Step, { seq, watching }: Incident): string | undefined {
    const now = this.#context.clock();
    if (step === "survey") return `${seq} ${floorTo(now, SURVEY_EVERY_MS)}`;
    const overdue = watching?.deadline !== undefined && toMs(watching.deadline) <= now;
    return step === "verify" ? `${seq} ${this.#context.detection.through()} ${overdue}` : undefined;
  }
}
