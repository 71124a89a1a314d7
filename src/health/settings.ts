import { z } from "zod";
import { endpointFields } from "../core/http.ts";
import { duration } from "../core/schemas.ts";
import { MINUTE, SECOND } from "../core/time.ts";

const atLeast = (ms: number, text: string): typeof duration =>
  duration.refine((given) => given >= ms, `must be at least ${text}`);

export const healthSchema = z.strictObject({
  stuckAfter: atLeast(10 * SECOND, "10s")
    .prefault("5m")
    .describe("How long a step or a loop may hang or keep failing"),
  quietAfter: z
    .union([z.literal(false), atLeast(MINUTE, "1m")], { error: "expected a time of 1m or more, or false" })
    .prefault("10m")
    .describe("How long a source that was steady may send nothing. false: for ever"),
  drainDelay: duration.prefault("0s").describe("How long it goes on serving, while not ready, before it stops"),
  heartbeat: z
    .strictObject({
      ...endpointFields,
      method: z.enum(["GET", "POST"]).default("POST"),
      every: atLeast(5 * SECOND, "5s").prefault("1m"),
    })
    .optional()
    .describe("A dead man's switch, called only while all is well"),
});

export type HealthSettings = z.output<typeof healthSchema>;
