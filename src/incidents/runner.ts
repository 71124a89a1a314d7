import { floorTo, SECOND, toMs } from "../core/time.ts";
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

/** Does the work that incidents owe: one step at a time in each lane of each, and side by side across them. */
export class Runner {
  readonly #context: StepContext;
  readonly #onError: (error: unknown) => void;
  readonly #running = new Map<string, Promise<void>>();
  /** What each lane's last look saw, so that the same data is not judged again. */
  readonly #seen = new Map<string, string>();

  constructor(context: StepContext, onError: (error: unknown) => void) {
    this.#context = context;
    this.#onError = onError;
  }

  /** Starts whatever is due and does not wait for it, so that one slow target holds up no other incident. */
  async wake(): Promise<void> {
    const due = await dueIncidents(this.#context.db, this.#context.clock());
    const keys = new Set(due.flatMap((id) => LANES.map((lane) => `${id} ${lane}`)));
    for (const key of this.#seen.keys()) if (!keys.has(key)) this.#seen.delete(key);
    for (const id of due) for (const lane of LANES) this.#start(id, lane);
  }

  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running.values());
  }

  #start(id: string, lane: Lane): void {
    const key = `${id} ${lane}`;
    if (this.#running.has(key)) return;
    const work = this.#work(id, lane, key).catch(this.#onError);
    this.#running.set(
      key,
      work.finally(() => this.#running.delete(key)),
    );
  }

  async #work(id: string, lane: Lane, key: string): Promise<void> {
    for (let lastSeq = 0; ; ) {
      const incident = await this.#context.incidents.get(id);
      const step = nextStep(incident, lane, this.#context.clock());
      if (!step || incident.seq === lastSeq) return;
      const outlook = this.#outlookOf(step, incident);
      if (outlook !== undefined && this.#seen.get(key) === outlook) return;
      lastSeq = incident.seq;
      await STEPS[step](incident, this.#context);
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
