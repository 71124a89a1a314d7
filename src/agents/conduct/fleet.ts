import { entryOf } from "../../core/maps.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { Health, Signal, SubjectHealth } from "../../detect/signal.ts";
import { AgentConduct, type JudgedUsage } from "./agent.ts";
import type { LearnedLimits } from "./check.ts";
import type { JudgedCall } from "./deed.ts";
import type { Ending } from "./docket.ts";

const TELLING: readonly Health[] = ["stale", "learning", "healthy", "degraded", "failing"];

/**
 * Every agent's conduct, as a pure fold over its calls and model usage. What came with a credential is kept apart
 * from what did not, so that forged telemetry can neither get an agent paused nor loosen its limits.
 */
export class Fleet {
  readonly #bucketMs: number;
  readonly #agents = new Map<string, AgentConduct>();
  /** Those that the fold has not reached yet, oldest first. */
  readonly #endings: Ending[] = [];
  #now = 0;

  constructor(bucketMs: number) {
    this.#bucketMs = bucketMs;
  }

  addCall(call: JudgedCall): void {
    this.#reachEndings(call.time);
    this.#conductOf(call).addCall(call);
  }

  addUsage(usage: JudgedUsage): void {
    this.#reachEndings(usage.time);
    this.#conductOf(usage).addUsage(usage);
  }

  /** Says that all that had arrived by `now` has been added. */
  advance(now: number): void {
    this.#now = now;
    this.#reachEndings(now);
  }

  /** Past endings are given again before a rebuild, and take effect when the fold reaches them. */
  end(ending: Ending): void {
    this.#endings.push(ending);
    this.#endings.sort((a, b) => a.at - b.at);
    this.#reachEndings(this.#now);
  }

  firing(): Signal[] {
    return [...this.#agents.values()].flatMap((conduct) => conduct.signalsOf(conduct.docket.open(this.#now)));
  }

  /** Those that have cleared too. */
  history(): Signal[] {
    return [...this.#agents.values()].flatMap((conduct) => conduct.signalsOf(conduct.docket.all()));
  }

  /** Where an agent has calls both with and without a credential, the more telling of the two comes later. */
  health(): SubjectHealth[] {
    const all = [...this.#agents.values()].map((conduct) => ({ ...conduct.agent, health: conduct.health(this.#now) }));
    return all.sort((a, b) => TELLING.indexOf(a.health) - TELLING.indexOf(b.health));
  }

  /** Only calls that came with a credential set the guard's limits. */
  learned(agent: SubjectRef): LearnedLimits | undefined {
    return this.#agents.get(keyOf(agent, true));
  }

  #conductOf({ agent, authenticated }: JudgedCall | JudgedUsage): AgentConduct {
    const make = (): AgentConduct => new AgentConduct(agent, authenticated, this.#bucketMs, () => this.#now);
    return entryOf(this.#agents, keyOf(agent, authenticated), make);
  }

  #reachEndings(time: number): void {
    for (let next = this.#endings[0]; next && next.at <= time; next = this.#endings[0]) {
      this.#endings.shift();
      for (const { docket } of this.#agents.values()) docket.end(next);
    }
  }
}

function keyOf(agent: SubjectRef, authenticated: boolean): string {
  return `${authenticated}${subjectKey(agent)}`;
}
