import { MIGRATIONS } from "../../src/state/migrations.ts";
import { FORMAT_VERSION } from "../../src/telemetry/duckdb/schema.ts";

export const FIXTURES = new URL("../fixtures/formats/", import.meta.url);

export const presentFixture = (): string => `state-${MIGRATIONS.length}-telemetry-${FORMAT_VERSION}.tar.gz`;
