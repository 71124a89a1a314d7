import { z } from "zod";
import { positiveDuration } from "../core/schemas.ts";

export const incidentSettingsSchema = z.strictObject({
  approvalExpiry: positiveDuration.prefault("1h"),
  /** How long a fix has to show in fresh traffic before it counts as failed. */
  verifyWithin: positiveDuration.prefault("10m"),
  /** Fixes per target within `attemptWindow`, across incidents. */
  maxAttempts: z.int().min(1).default(3),
  attemptWindow: positiveDuration.prefault("6h"),
  /** When an agent is paused with no one being asked. */
  pauseAgents: z.enum(["severe", "never"]).default("severe"),
});

export type IncidentSettings = z.output<typeof incidentSettingsSchema>;
