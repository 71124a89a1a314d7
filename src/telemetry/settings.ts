import { z } from "zod";
import { byteSize, positiveDuration } from "../core/schemas.ts";

/** How long things are kept. For telemetry, whichever limit is reached first applies. */
export const retentionSchema = z.strictObject({
  /** Single spans, log lines and metric points. */
  records: positiveDuration.prefault("3d"),
  /** Two weeks and a day lets a baseline see each weekday twice. */
  rollups: positiveDuration.prefault("15d"),
  /** Agents' tool and model calls. They are in the state file, so `size` does not count them. */
  ledger: positiveDuration.prefault("90d"),
  /** From the end of an incident: the results of its queries, and the tool calls that it quotes. */
  evidence: positiveDuration.prefault("90d"),
  /** From the end of an incident: its sentences and notes. Long enough for a yearly review. */
  incidents: positiveDuration.prefault("400d"),
  size: byteSize.refine((bytes) => bytes >= 20e6, "must be at least 20MB").prefault("10GB"),
});

export type Retention = Pick<z.output<typeof retentionSchema>, "records" | "rollups" | "size">;
