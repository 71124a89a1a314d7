import { afterAll, describe, vi } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { testMigrate } from "./postgres/migrate.ts";
import { testRecords } from "./postgres/records.ts";
import { testSharing } from "./postgres/sharing.ts";
import { testState } from "./postgres/state.ts";

const postgres = await startPostgres();
afterAll(() => postgres.close());

const databases = new Map<string, Promise<string>>();
const databaseFor = (dataDir: string) => {
  if (!databases.has(dataDir)) databases.set(dataDir, postgres.newDatabase());
  return databases.get(dataDir);
};

// A server that names no database gets one, and the same one again when it restarts.
vi.mock("../../src/server/serve.ts", async (original) => {
  const { serve } = await original<typeof import("../../src/server/serve.ts")>();
  return {
    async serve({ environment = {}, ...options }) {
      const url = environment.NIGHTDESK_DATABASE_URL ?? (await databaseFor(options.dataDir));
      return serve({ ...options, environment: { ...environment, NIGHTDESK_DATABASE_URL: url } });
    },
  };
});

/** The contract of the state: these files of `npm test` run here unchanged. CONTRACT names others, to try them. */
const CONTRACT = process.env.CONTRACT?.split(" ") ?? ["agents/guard/guard", "audit/audit"];

for (const name of CONTRACT) {
  describe(`${name}, on PostgreSQL`, async () => {
    await import(/* @vite-ignore */ `../../src/${name}.test.ts`);
  });
}

if (!process.env.CONTRACT) {
  describe("the state", () => testState(postgres));
  describe("records", () => testRecords(postgres));
  describe("replicas", () => testSharing(postgres));
  describe("nightdesk migrate", () => testMigrate(postgres));
}
