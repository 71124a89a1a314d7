import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { actionContract, openRunner } from "../../../test/support/action-contract.ts";
import { LATEST, REVISION, startCloudRun } from "../../../test/support/cloud-run.ts";
import { serviceAccount } from "../../../test/support/google.ts";

const folder = mkdtempSync(join(tmpdir(), "nightdesk-test-"));
const account = serviceAccount(folder, "shop-prod");
afterAll(() => rmSync(folder, { recursive: true }));

async function orders(declared: object, fields: object = {}) {
  const run = await startCloudRun(account);
  run.change({ scaling: { maxInstanceCount: 4 }, ...fields });
  const action = { name: "fix", target: { subject: "orders" }, cloudRun: { ...run.where, ...declared } };
  const settings = { actions: [action] };
  return {
    cloud: run,
    ...(await openRunner(settings, account.environment)),
    settings,
    environment: account.environment,
    state: () => structuredClone([run.traffic, run.scaling]),
    writes: () => run.writes,
    shown: ({ url, body: { etag: _, ...sent } }: (typeof run.writes)[0]) => [`PATCH ${url}\n${JSON.stringify(sent)}`],
    cut: (cut: "before" | "after") => Object.assign(run.next, { cut }),
    race: (meanwhile: () => unknown) => Object.assign(run.next, { meanwhile }),
  };
}

const ROLLBACK = { do: "rollback" };
const SCALE = { do: "scale", max: 10 };
const to = (number: number, percent: number, tag?: string) => ({
  type: REVISION,
  revision: `orders-0000${number}`,
  percent,
  tag,
});

actionContract(
  "rollback",
  async () => {
    const bench = await orders(ROLLBACK);
    return { ...bench, disturb: () => bench.cloud.deploy() };
  },
  { enforced: true },
);

actionContract(
  "scale",
  async () => {
    const bench = await orders(SCALE);
    return { ...bench, disturb: () => bench.cloud.change({ scaling: { maxInstanceCount: 5 } }) };
  },
  { enforced: true },
);

test("a rollback skips a revision that never started, keeps tags, and is not proposed twice", async () => {
  const { cloud, propose, run, reader } = await orders(ROLLBACK, {
    traffic: [{ type: LATEST, percent: 100, tag: "new" }],
  });
  cloud.deploy(false);
  cloud.deploy();
  expect(await run(await propose())).toEqual({ kind: "done", detail: "Cloud Run has applied the change." });
  expect(cloud.traffic).toEqual([{ type: LATEST, percent: 0, tag: "new" }, to(2, 100)]);
  await expect(propose()).rejects.toThrow("held back already, on orders-00002");
  expect(JSON.stringify(reader.evidence)).not.toContain("hunter2");
});

test("a canary's traffic returns to the stable revision, and the undo brings back the split", async () => {
  const { cloud, propose } = await orders(ROLLBACK, { traffic: [to(1, 40), to(3, 60)] });
  cloud.deploy();
  expect(await propose()).toMatchObject({
    title: "Send the traffic of orders to orders-00001",
    undo: { title: "Send the traffic of orders to orders-00001 (40%) and orders-00003 (60%)" },
  });
});

test.each([
  [{}, { scaling: { scalingMode: "MANUAL", manualInstanceCount: 6 } }, "the instances of orders from 6 to 10"],
  [{ raise: "minInstances" }, {}, "the minimum instances of orders from 0 to 1"],
  [{ raise: "minInstances" }, { scaling: { minInstanceCount: 3, maxInstanceCount: 4 } }, "from 3 to 4"],
  [{ factor: 1.5 }, {}, "the maximum instances of orders from 4 to 6"],
  [{}, { scaling: {} }, "it has no service-wide maximum to raise"],
  [{}, { revisionMax: 4 }, "holds it to 4"],
  [{ max: 4 }, {}, "it is at 4 already"],
])("scaling with %j on %j: %s", async (declared, fields, expected) => {
  const { propose } = await orders({ ...SCALE, ...declared }, fields);
  expect(await propose().then(({ title }) => title, String)).toContain(expected);
});

test("an update that is accepted and then fails is not done", async () => {
  const { cloud, propose, run, actions, reader } = await orders(SCALE);
  const proposal = await propose();
  cloud.failure = "Quota exceeded.";
  expect(await run(proposal)).toEqual({ kind: "failed", detail: "Cloud Run could not apply it: Quota exceeded." });
  expect(await actions.settle(proposal, "apr-1", reader, { detail: "", mayRepeat: async () => true })).toMatchObject({
    kind: "unknown",
  });
});

test("the doctor names each missing permission, and changes nothing", async () => {
  const { cloud, connections } = await orders(ROLLBACK);
  expect(await connections[0]?.check()).toMatchObject([{ outcome: "ok" }]);
  for (cloud.denied of ["run.services.get", "run.revisions.list", "run.services.update"]) {
    expect(await connections[0]?.check()).toEqual([{ outcome: "failed", text: expect.stringContaining(cloud.denied) }]);
  }
  expect(cloud.writes).toEqual([]);
});
