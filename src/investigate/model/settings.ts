import { z } from "zod";
import { Refusal } from "../../core/errors.ts";
import { positiveDuration } from "../../core/schemas.ts";
import { MINUTE } from "../../core/time.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

function caps(steps: number, time: string, tokens: number, dollars: number) {
  return z
    .strictObject({
      /** Calls to a model. */
      steps: z.int().min(1).default(steps),
      /** Time spent waiting for a model. */
      time: positiveDuration.prefault(time),
      tokens: z.int().min(1).default(tokens),
      dollars: z.number().positive().default(dollars),
    })
    .prefault({});
}

export const modelSettingsSchema = z.strictObject({
  /** For one call, retries included. Node's `fetch` itself gives up after five minutes. */
  timeout: positiveDuration.refine((ms) => ms <= 5 * MINUTE, "must be 5m or less").prefault("90s"),
  /** For one call. Thinking counts toward it. */
  maxOutputTokens: z.int().min(256).default(8192),
  /** Further attempts after an answer fails the self-check. */
  reinvestigations: z.int().min(0).max(5).default(2),
  perIncident: caps(40, "10m", 500_000, 2),
  perDay: caps(1000, "4h", 10_000_000, 20),
});

export type ModelSettings = z.output<typeof modelSettingsSchema>;
export type Caps = ModelSettings["perDay"];

const PROVIDERS = ["google", "vertex", "openai"] as const;

export interface ModelName {
  readonly provider: (typeof PROVIDERS)[number];
  readonly id: string;
}

/** The model that a variable names, or undefined when it is not set. */
export function modelNamedBy(variable: string, environment: Environment): ModelName | undefined {
  const text = environment[variable]?.trim();
  if (!text) return undefined;
  const [, prefix, id] = /^([^/]+)\/(\S+)$/.exec(text) ?? [];
  const provider = PROVIDERS.find((one) => one === prefix?.toLowerCase());
  if (provider && id) return { provider, id };
  throw new Refusal(
    "invalid",
    `${variable} is "${text}". Write google/ID, vertex/ID or openai/ID, such as google/gemini-3.8-flash.`,
  );
}
