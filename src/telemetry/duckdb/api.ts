import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** Required, because an import first scans each of the package's files for exports, which doubles the time to load. */
export const duckdb: typeof import("@duckdb/node-api") = require("@duckdb/node-api");

/** The layer beneath, which moves a whole column in one call. */
export const bindings: typeof import("@duckdb/node-bindings") = require("@duckdb/node-bindings");
