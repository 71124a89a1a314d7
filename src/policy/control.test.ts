import { expect, test } from "vitest";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { openStage } from "../../test/support/stage.ts";
import { MINUTE, toInstant } from "../core/time.ts";

test("maintenance and the freeze hold Nightdesk back, across a restart, and the audit log says who set them", async () => {
  const payments = await startPayments();
  const stage = await openStage(payments.declared(), [payments]);
  await stage.pass(10 * MINUTE);
  await stage.api.post("/maintenance", { subject: "other", from: toInstant(stage.now() + 60 * MINUTE), for: "1h" });
  const { id } = await stage.api.post("/maintenance", { for: "1h", reason: "migration" });
  expect((await stage.api.get("/maintenance")).items.map(({ active }) => active)).toEqual([false, true]);
  await stage.api.post("/freeze", { on: true, reason: "sale" });
  payments.release(BAD);
  await stage.pass(3 * MINUTE);
  await stage.restart();
  expect(await stage.incidents()).toEqual([]);

  await stage.api.send("DELETE", `/maintenance/${id}`);
  await stage.pass(3 * MINUTE, MINUTE);
  await stage.api.post("/changes", { subject: "payments", version: BAD, previousVersion: GOOD });
  await stage.api.post(`/incidents/${(await stage.incident()).id}/redirect`, { note: "look at payments" });
  await stage.pass(2 * MINUTE, MINUTE);
  const approval = (await stage.incident()).approvals.at(-1);
  await expect(stage.decide(approval, "approve")).rejects.toThrow(/409.*admin froze all actions: .*sale/);
  expect(payments.releases).toEqual([]);
  await stage.api.post("/freeze", { on: false });
  await stage.decide(approval, "approve");
  expect(payments.version).toBe(GOOD);

  const { items } = await stage.api.get("/audit");
  expect(items.map(({ actor, type }) => `${actor} ${type}`)).toEqual(
    expect.arrayContaining([
      "nightdesk action.finished",
      "admin approval.settled",
      "admin freeze.set",
      "admin maintenance.ended",
    ]),
  );
  expect(items.map(({ type }) => type)).not.toContain("investigation.finished");
  expect((await stage.api.get("/audit?actor=admin&limit=1")).items).toMatchObject([{ actor: "admin" }]);
});

test("a change or a window for a subject that nobody has seen is taken, with a warning", async () => {
  const stage = await openStage({}, [await startPayments("payments", "prod")]);
  await stage.pass(2 * MINUTE);
  const warns = async (path, body) => "warning" in (await stage.api.post(path, body));
  expect(await warns("/changes", { subject: "payments", environment: "prod" })).toBe(false);
  expect(await warns("/changes", { subject: "payments" })).toBe(true);
  expect(await warns("/maintenance", { subject: "payments", for: "1h" })).toBe(false);
  expect(await warns("/maintenance", { subject: "paymnets", for: "1h" })).toBe(true);
});
