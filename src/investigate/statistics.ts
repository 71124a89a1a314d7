export * from "../core/lists.ts";
export * from "../core/statistics.ts";
