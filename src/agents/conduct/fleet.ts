import { entryOf } from "../../core/maps.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import { toMs } from "../../core/time.ts";
import type { Expectation, Signal } from "../../detect/signal.ts";
import { AgentConduct, type JudgedUsage } from "./agent.ts";
import type { LearnedLimits } from "./check.ts";
import type { JudgedCall } from "./deed.ts";

/**
 * Every agent's conduct, as a pure fold over its calls and model usage. What came with a credential is kept apart
 * from what did not, so that forged telemetry can neither get an agent paused nor loosen its limits.
 */
export class Fleet {
  readonly #bucketMs: number;
  readonly #agents = new Map<string, AgentConduct>();
  /** Those that the fold has not reached yet, oldest first. */
  readonly #expectations: Expectation[] = [];
  #now = 0;

  constructor(bucketMs: number) {
    this.#bucketMs = bucketMs;
  }

  addCall(call: JudgedCall): void {
    this.#meetExpectations(call.time);
    this.#conductOf(call).addCall(call);
  }

  addUsage(usage: JudgedUsage): void {
    this.#meetExpectations(usage.time);
    this.#conductOf(usage).addUsage(usage);
  }

  /** Says that all that had arrived by `now` has been added. */
  advance(now: number): void {
    this.#now = now;
    this.#meetExpectations(now);
  }

  expect(expectation: Expectation): void {
    this.#expectations.push(expectation);
    this.#expectations.sort((a, b) => toMs(a.at) - toMs(b.at));
    this.#meetExpectations(this.#now);
  }

  firing(): Signal[] {
    return [...this.#agents.values()].flatMap((conduct) => conduct.firing(this.#now));
  }

  /** Whether too few of an agent's calls have been seen to judge its numbers. */
  isLearning(agent: SubjectRef): boolean {
    return [true, false].every((authenticated) => this.#agents.get(keyOf(agent, authenticated))?.learning ?? true);
  }

  learned(agent: SubjectRef, authenticated: boolean): LearnedLimits | undefined {
    return this.#agents.get(keyOf(agent, authenticated));
  }

  #conductOf({ agent, authenticated }: JudgedCall | JudgedUsage): AgentConduct {
    const make = (): AgentConduct => new AgentConduct(agent, authenticated, this.#bucketMs, () => this.#now);
    return entryOf(this.#agents, keyOf(agent, authenticated), make);
  }

  #meetExpectations(time: number): void {
    for (let next = this.#expectations[0]; next && toMs(next.at) <= time; next = this.#expectations[0]) {
      this.#expectations.shift();
      for (const { docket } of this.#agents.values()) docket.accept(next.signalKey, toMs(next.at));
    }
  }
}

function keyOf(agent: SubjectRef, authenticated: boolean): string {
  return `${authenticated}${subjectKey(agent)}`;
}
