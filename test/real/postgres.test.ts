import { afterAll, describe, vi } from "vitest";
import { startPostgres } from "../support/postgres.ts";

const postgres = await startPostgres();
afterAll(() => postgres.close());

const databases = new Map<string, Promise<string>>();
const databaseFor = (dataDir: string) => {
  if (!databases.has(dataDir)) databases.set(dataDir, postgres.newDatabase());
  return databases.get(dataDir);
};

// Every server that these tests start gets a connection string, the same one again when it restarts.
vi.mock("../../src/server/serve.ts", async (original) => {
  const { serve } = await original<typeof import("../../src/server/serve.ts")>();
  return {
    serve: async (options) =>
      serve({
        ...options,
        environment: { ...options.environment, NIGHTDESK_DATABASE_URL: await databaseFor(options.dataDir) },
      }),
  };
});

const CONTRACT = process.env.CONTRACT?.split(" ") ?? ["agents/guard/guard"];

for (const name of CONTRACT) {
  describe(`${name}, on PostgreSQL`, async () => {
    await import(/* @vite-ignore */ `../../src/${name}.test.ts`);
  });
}
