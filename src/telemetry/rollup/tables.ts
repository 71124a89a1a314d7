/** The tables of records that are rolled up, and where their rollups go. */
export const ROLLUPS_OF = {
  spans: ["timings", "step_counts"],
  logs: ["log_counts"],
  points: ["readings"],
} as const;

export type RecordTable = keyof typeof ROLLUPS_OF;
export type RollupTable = (typeof ROLLUPS_OF)[RecordTable][number];

export const RECORD_TABLES: readonly RecordTable[] = ["spans", "logs", "points"];
export const ROLLUP_TABLES: readonly RollupTable[] = Object.values(ROLLUPS_OF).flat();

/** Takes a rollup: its bucket, its series, and then its table's measures. */
export type AppendRollup = (table: RollupTable, row: readonly (number | null)[]) => void;
