import { z } from "zod";
import { byteSize, positiveDuration } from "../core/schemas.ts";

/** How much telemetry is kept. Whichever limit is reached first applies. */
export const retentionSchema = z.strictObject({
  /** Single spans, log lines and metric points. */
  records: positiveDuration.prefault("3d"),
  /** Two weeks and a day lets a baseline see each weekday twice. */
  rollups: positiveDuration.prefault("15d"),
  /** Agents' tool and model calls. They are in the state file, so `size` does not count them. */
  ledger: positiveDuration.prefault("90d"),
  size: byteSize.refine((bytes) => bytes >= 20e6, "must be at least 20MB").prefault("10GB"),
});

export type Retention = Omit<z.output<typeof retentionSchema>, "ledger">;
