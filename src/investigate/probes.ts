import { z } from "zod";
import { callHttp, endpointFields } from "../core/http.ts";
import type { Json } from "../core/json.ts";
import { subjectFields } from "../core/schemas.ts";
import { refOf, type SubjectRef, sameSubject } from "../core/subject.ts";
import type { Evidence } from "./evidence.ts";

export const probeSchema = z.strictObject({
  name: z.string().regex(/^[a-z][a-z0-9_]*$/i, "use letters, digits and underscores, so that expressions can name it"),
  /** A health probe passes on any 2xx. A state probe returns JSON for actions' expressions to read. */
  kind: z.enum(["health", "state"]),
  target: z.strictObject(subjectFields),
  ...endpointFields,
});

export type Probe = z.output<typeof probeSchema>;

export interface ProbeResult extends SubjectRef {
  readonly name: string;
  readonly kind: Probe["kind"];
  readonly ok: boolean;
  readonly status: number;
  readonly body: Json;
}

const HEALTH_BODY_CHARACTERS = 500;

export class Probes {
  readonly #probes: readonly Probe[];

  constructor(probes: readonly Probe[]) {
    this.#probes = probes;
  }

  of(subjects: readonly SubjectRef[]): readonly Probe[] {
    return this.#probes.filter((probe) => subjects.some((subject) => sameSubject(probe.target, subject)));
  }

  /** Throws when there is no usable answer. */
  async run(name: string): Promise<ProbeResult> {
    const probe = this.#probes.find((candidate) => candidate.name === name);
    if (!probe) throw new Error(`no probe is called ${name}`);
    const { status, ok, text, truncated } = await callHttp({ ...probe, method: "GET" });
    const result = { ...refOf(probe.target), name, kind: probe.kind, ok, status };
    if (probe.kind === "health") return { ...result, body: text.slice(0, HEALTH_BODY_CHARACTERS) };
    if (!ok) throw new Error(`probe ${name} answered ${status}`);
    if (truncated) throw new Error(`probe ${name} answered with more than 256 KiB`);
    try {
      return { ...result, body: JSON.parse(text) };
    } catch {
      throw new Error(`probe ${name} did not answer with JSON`);
    }
  }
}

export function describeProbe({ input, outcome }: Evidence<ProbeResult>): string {
  if (outcome.kind === "failed") return `Probe ${input.name} failed: ${outcome.reason}.`;
  const { name, kind, ok, status, subject } = outcome.result;
  if (kind === "state") return `Read the state of ${subject} from probe ${name}.`;
  return ok ? `Probe ${name} passes.` : `Probe ${name} fails with status ${status}.`;
}
