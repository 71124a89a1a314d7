import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { TOKEN } from "../../test/support/api.ts";
import { nightdesk, scratch, spawnServer } from "../../test/support/cli.ts";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { MINUTE } from "../core/time.ts";

const PATIENCE = { timeout: 50_000, interval: 200 };

test("an approval waits through kill -9, and an action cut off by one runs once", { timeout: 180_000 }, async () => {
  const [payments, folder] = [await startPayments(), scratch()];
  const config = join(folder, "nightdesk.yaml");
  writeFileSync(config, JSON.stringify({ ...payments.declared(), detection: { bucket: "10s", lateness: "0s" } }));
  const start = () => spawnServer(join(folder, "data"), ["--config", config]);
  let server = await start();
  const cli = (...args: string[]) => nightdesk(args, { NIGHTDESK_TOKEN: TOKEN, NIGHTDESK_URL: server.url });

  const now = Date.now();
  for (let minute = -8; minute < 2; minute += 1) {
    if (minute === -2) payments.release(BAD);
    const { body } = payments.traffic(now + minute * MINUTE, now + (minute + 1) * MINUTE, 120);
    await fetch(`${server.url}/v1/traces`, { method: "POST", body, headers: { "content-type": "application/json" } });
  }
  await server.stop("SIGKILL");

  server = await start();
  const pending = () => server.api.get("/approvals?status=pending").then(({ items }) => items);
  const approval = await vi.waitUntil(async () => (await pending())[0], PATIENCE);
  await server.stop("SIGKILL");

  server = await start();
  expect(await pending()).toEqual([approval]);
  expect((await cli("incidents")).stdout).toMatch(/Awaiting approval .* payments +Bad release of payments/);
  expect((await cli("incidents", approval.owner)).stdout).toMatch(/Way back +Roll payments back to 2.0.0/);
  payments.onRelease = "hang";
  expect(await cli("approve", approval.owner)).toMatchObject({ code: 0, stdout: expect.stringContaining("approved") });
  await vi.waitUntil(() => payments.releases.length > 0, PATIENCE);
  await server.stop("SIGKILL");

  server = await start();
  const incident = () => server.api.get(`/incidents/${approval.owner}`);
  await expect.poll(async () => (await incident()).attempts[0].outcome?.kind, PATIENCE).toBe("done");
  expect(payments.releases).toEqual([{ version: GOOD, key: approval.id }]);
  expect(await cli("reject", approval.id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already approved"),
  });
  expect((await server.api.get("/incidents")).items).toHaveLength(1);
});

test("a terminal signs in with the link that start-up prints", async () => {
  const folder = scratch();
  const server = await spawnServer(join(folder, "data"), [], { NIGHTDESK_TOKEN: undefined });
  const env = { XDG_CONFIG_HOME: folder, NIGHTDESK_URL: server.url };
  expect((await nightdesk(["incidents"], env)).stderr).toContain("Run `nightdesk login LINK`");
  const link = await vi.waitUntil(() => /http\S+#code=\S+/.exec(server.output())?.[0], PATIENCE);
  expect((await nightdesk(["login", link], env)).code).toBe(0);
  expect((await nightdesk(["incidents"], env)).stdout).toBe("No incidents.\n");
  expect(readFileSync(join(folder, "data", ".gitignore"), "utf8")).toBe("*\n");

  const second = await nightdesk(["serve", "--port", "0", "--data-dir", join(folder, "data")]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("in use") });
  expect(await server.stop()).toBe(0);
});
