import { toMs } from "../core/time.ts";
import type { Incident } from "./incident.ts";
import { actStep } from "./steps/act.ts";
import type { StepContext } from "./steps/context.ts";
import { investigateStep } from "./steps/investigate.ts";
import { verifyStep } from "./steps/verify.ts";
import { dueIncidents, getIncident } from "./store.ts";
import { nextStep, type Step } from "./work.ts";

const STEPS: Readonly<Record<Step, (incident: Incident, context: StepContext) => Promise<unknown>>> = {
  timer: ({ id }, { incidents }) => incidents.report(id, { kind: "timer" }),
  investigate: investigateStep,
  act: actStep,
  verify: verifyStep,
};

/** Does the work that incidents owe: one step at a time for each, and side by side across them. */
export class Runner {
  readonly #context: StepContext;
  readonly #onError: (error: unknown) => void;
  readonly #running = new Map<string, Promise<void>>();
  /** What each incident's last verification saw, so that the same data is not judged again. */
  readonly #verified = new Map<string, string>();

  constructor(context: StepContext, onError: (error: unknown) => void) {
    this.#context = context;
    this.#onError = onError;
  }

  /** Starts whatever is due and does not wait for it, so that one slow target holds up no other incident. */
  async wake(): Promise<void> {
    for (const id of await dueIncidents(this.#context.db, this.#context.clock())) {
      if (this.#running.has(id)) continue;
      const work = this.#work(id).catch(this.#onError);
      this.#running.set(
        id,
        work.finally(() => this.#running.delete(id)),
      );
    }
  }

  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running.values());
  }

  async #work(id: string): Promise<void> {
    for (let lastSeq = 0; ; ) {
      const incident = await getIncident(this.#context.db, id);
      const step = nextStep(incident, this.#context.clock());
      if (step !== "verify") this.#verified.delete(id);
      if (!step || incident.seq === lastSeq || (step === "verify" && !this.#hasNewsFor(incident))) return;
      lastSeq = incident.seq;
      await STEPS[step](incident, this.#context);
    }
  }

  #hasNewsFor({ id, seq, watching }: Incident): boolean {
    const overdue = watching?.deadline !== undefined && toMs(watching.deadline) <= this.#context.clock();
    const seen = `${seq} ${this.#context.detection.through()}`;
    if (this.#verified.get(id) === seen && !overdue) return false;
    this.#verified.set(id, seen);
    return true;
  }
}
