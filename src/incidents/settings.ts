import { z } from "zod";
import { duration, positiveDuration } from "../core/schemas.ts";

export const incidentSettingsSchema = z.strictObject({
  approvalExpiry: positiveDuration.prefault("1h"),
  /** How long a fix has to show in fresh traffic before it counts as failed. */
  verifyWithin: positiveDuration.prefault("10m"),
  /** Fixes per target within `attemptWindow`, across incidents. */
  maxAttempts: z.int().min(1).default(3),
  attemptWindow: positiveDuration.prefault("6h"),
  /** How long a target is left alone after a fix, before another starts. */
  coolDown: duration.prefault("5m"),
  /** Fixes and undos that may be under way at once. */
  maxSimultaneous: z.int().min(1).default(3),
  /** When an agent is paused with no one being asked. */
  pauseAgents: z.enum(["severe", "never"]).default("severe"),
});

export type IncidentSettings = z.output<typeof incidentSettingsSchema>;
