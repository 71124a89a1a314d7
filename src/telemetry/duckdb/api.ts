import { createRequire } from "node:module";

/** Required, because an import first scans each of the package's files for exports, which doubles the time to load. */
export const duckdb: typeof import("@duckdb/node-api") = createRequire(import.meta.url)("@duckdb/node-api");
