import { z } from "zod";

/** A backup is a gzipped tar of these files. */
export const PARTS = { manifest: "backup.json", state: "state.sqlite", telemetry: "telemetry.duckdb" } as const;

export const BACKUP_FORMAT = 1;

export const manifestSchema = z.object({
  format: z.int(),
  version: z.string(),
  takenAt: z.iso.datetime(),
  /** The end of the audit chain when the copy began. */
  head: z.string(),
  /** Absent when telemetry is kept elsewhere. */
  telemetryFormat: z.int().optional(),
});

export type Manifest = z.output<typeof manifestSchema>;
