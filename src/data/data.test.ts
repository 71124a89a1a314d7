import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { alertOf, messageOf } from "../../test/support/alerts.ts";
import { TOKEN } from "../../test/support/api.ts";
import { nightdesk, scratch } from "../../test/support/cli.ts";
import { openNight, readEverything } from "../../test/support/night.ts";
import { logs, metrics, traces } from "../../test/support/otlp.ts";
import { startWebhook } from "../../test/support/receivers.ts";
import { mentionsAnyOf } from "../core/erased.ts";
import { DAY, MINUTE } from "../core/time.ts";
import { cursorOf } from "../state/cursors.ts";
import { disarmRestored, restore } from "./restore.ts";
import { applyRetention } from "./retention.ts";

// A whole server and several commands, on a machine that may be busy.
vi.setConfig({ testTimeout: 180_000 });

const EMAIL = "zq.customer@example.com";
const STREET = "14 Qzvex Lane";
const OTHER = "bystander@example.org";

/** Searched by another process, since closing a file here would give up the server's locks on it. */
function filesHolding(folder: string, text: string): string[] {
  const search = `const fs = require("node:fs"), [folder, text] = process.argv.slice(1);
    const holds = (name) => fs.readFileSync(folder + "/" + name, "latin1").toLowerCase().includes(text.toLowerCase());
    console.log(JSON.stringify(fs.readdirSync(folder).filter(holds)))`;
  return JSON.parse(execFileSync(process.execPath, ["-e", search, folder, text], { encoding: "utf8" }));
}

/** Waits for a reader of the journal, which would otherwise write behind the test's back. */
async function caughtUp(stage, cursor: string) {
  const { journal } = stage.server.nightdesk;
  const head = await journal.head();
  await expect.poll(() => cursorOf(journal.db, cursor), { timeout: 45_000 }).toBeGreaterThanOrEqual(head);
}

const cli = (stage, ...args: string[]) => nightdesk(args, { NIGHTDESK_URL: stage.server.url, NIGHTDESK_TOKEN: TOKEN });
const verify = (stage, ...heads: string[]) => stage.api.post("/audit/verify", { heads });
const outline = ({ id, phase, subject, approvals, containment }) => ({
  ...{ id, phase, subject, approvals },
  calls: containment.calls.map(({ id, fate, value }) => ({ id, fate, value })),
});

test.each([
  ["Zoë Ünal", String.raw`{"to":"{\"name\":\"zo\\u00eb \\u00dcnal\"}"}`, true],
  ["Zoë Ünal", "/find?q=Zo%C3%AB+%C3%9Cnal", true],
  ["Zoë Ünal", "ZOË ÜNAL".normalize("NFD"), true],
  ["a+b@example.com", String.raw`to:\nA%2Bb%40example.com.`, true],
  ["田中太郎", "お客様田中太郎さん", true],
  ["cust-12", "cust-123 and acust-12", false],
  ["a.b@example.com", "axb@example.com", false],
])("%s in %s is found: %s", (value, text, isFound) => expect(mentionsAnyOf([value])(text)).toBe(isFound));

describe("erasure", () => {
  test("by value takes a person out of every table and file, and leaves the rest and the chain whole", async () => {
    const { stage, agent, rogue, pending } = await openNight();
    const { telemetry } = stage.server.nightdesk;
    const customer = { customer: EMAIL, street: STREET };
    await agent.report(await agent.ask("look_up", { order: 1 }, { runId: `chat with ${EMAIL}` }), { result: customer });
    const held = await agent.ask("refund", { ...customer, amount: 200 }, { request: `I live at ${STREET}` });
    const [service, time] = ["mailer", stage.now()];
    await telemetry.ingest(
      logs({ service, time, body: `bounced: ${EMAIL.toUpperCase()}` }, { service, time, body: "up" }),
    );
    await telemetry.ingest(traces({ service, trace: 1, id: 1, start: time, ms: 1, error: `no user ${EMAIL}` }));
    await telemetry.ingest(metrics({ service, time, name: "sent", value: 1, labels: { to: EMAIL } }));
    await stage.api.post("/changes", { subject: service, kind: "config", description: `unblock ${EMAIL}` });
    await rogue(customer, { customer: OTHER });
    await stage.api.post(
      "/alerts/alertmanager",
      messageOf([alertOf({ service, to: EMAIL }, time, { fingerprint: "1" })]),
    );
    await stage.settle();

    const early = await stage.api.post("/erasures", { values: [EMAIL], dryRun: true });
    expect(early.waiting.join()).toMatch(/inc-\w+ is open/);
    if (await pending("call")) await stage.decide(await pending("call"), "reject");
    await stage.decide(await pending("undo"), "approve");
    for (const { id } of await stage.incidents())
      await stage.api.post(`/incidents/${id}/close`, { note: `told ${EMAIL}` });
    const [before, { head }] = [await stage.incidents(), await stage.api.get("/audit/head")];

    expect((await cli(stage, "erase", "--value", EMAIL)).stdout).toMatch(/Would erase.*\n.*ledger +3\n/);
    expect(await stage.api.text("/audit?all=true")).not.toMatch(/erase|erasure/i);
    await caughtUp(stage, "store journal");
    expect(filesHolding(stage.dataDir, EMAIL).join()).toMatch(/state.*telemetry/);

    const report = await stage.api.post("/erasures", { values: [EMAIL] });
    expect(report).toMatchObject({ found: { calls: 3, alerts: 1 }, waiting: [], kept: [] });
    for (const text of ["zq.customer", STREET]) expect(filesHolding(stage.dataDir, text)).toEqual([]);
    const shown = await readEverything(stage.api);
    expect(shown).not.toMatch(/zq\.customer|Qzvex/i);
    expect(shown).toContain(OTHER);
    expect((await stage.incidents()).map(outline)).toEqual(before.map(outline));
    expect((await stage.api.get(`/approvals/${held.approvalId}`)).digest).toBe("[erased]");
    expect(await verify(stage, head)).toMatchObject({ intact: true, erased: report.found.entries });

    // DuckDB compresses text, so its file alone proves little.
    const again = await stage.api.post("/erasures", { values: [EMAIL], dryRun: true });
    expect(Object.values(again.found)).toEqual([0, 0, 0, 0, 0]);
    const window = { from: time - MINUTE, to: time + MINUTE, limit: 10, order: "oldest" };
    const subject = { subject: service, environment: "", namespace: "" };
    const lines = (await telemetry.logs({ ...window, subject })).items.map(({ body }) => body);
    expect(lines.sort()).toEqual(["[erased]", "up"]);
    expect((await telemetry.spans({ ...window, subject })).items).toMatchObject([{ failed: true, error: "[erased]" }]);
    await rogue({ customer: "next@example.org" });
    expect(await stage.api.text("/ledger")).toContain("next@example.org");
  });

  test("by run and by incident takes their calls and text, and refuses what is open or unknown", async () => {
    const { stage, agent, rogue, pending } = await openNight();
    await agent.report(await agent.ask("look_up", { street: STREET }, { runId: "run-1" }), { result: STREET });
    await agent.report(await agent.ask("look_up", { customer: OTHER }, { runId: "run-2" }));
    await rogue({ customer: EMAIL });
    const { id } = await stage.incident();
    const statusOf = async (body: object) => (await stage.api.send("POST", "/erasures", body)).status;
    const refused = [{ incidentId: id }, { incidentId: "inc-0" }, { runs: ["run-9"] }, { values: ["ab"] }, {}];
    for (const [index, body] of refused.entries()) expect(await statusOf(body)).toBe([409, 404, 404, 400, 400][index]);

    await stage.decide(await pending("undo"), "reject", { note: `${STREET} is owed it` });
    await stage.api.post(`/incidents/${id}/close`);
    const before = outline(await stage.incident());
    await caughtUp(stage, "store journal");
    const { found } = await stage.api.post("/erasures", { incidentId: id, runs: ["run-1"] });
    expect(found.calls).toBe(2);
    for (const text of ["zq.customer", STREET]) expect(filesHolding(stage.dataDir, text)).toEqual([]);
    expect(await readEverything(stage.api)).toContain(OTHER);
    expect(outline(await stage.incident())).toEqual(before);
    expect(await stage.server.nightdesk.telemetry.agentSpans(0, 10)).toEqual([]);
    expect((await stage.api.get("/audit")).items[0].text).toBe(`admin ordered the erasure of ${id} and 1 run.`);
    expect((await verify(stage)).problems).toEqual([]);
  });
});

test("retention takes quoted calls, evidence and threads after 90 days, and sentences after 400", async () => {
  const webhook = await startWebhook();
  const notifications = { gather: "0s", default: { webhook: webhook.settings } };
  const { stage, agent, rogue, pending } = await openNight({ notifications });
  await agent.ask("refund", { customer: EMAIL, amount: 200 });
  await stage.decide(await pending("call"), "reject");
  await rogue({ customer: EMAIL });
  await stage.api.post(`/incidents/${(await stage.incident()).id}/close`, { note: STREET });
  for (const cursor of ["notifications", "read-back"]) await caughtUp(stage, cursor);
  const { journal, config } = stage.server.nightdesk;
  const after = async (days: number) => {
    await applyRetention({ journal, config, clock: () => stage.now() + days * DAY });
    const rowsOf = (table) => journal.db.selectFrom(table).selectAll().execute();
    const tables = ["events", "approvals", "evidence", "incidents", "recaps", "ledger"];
    return { text: JSON.stringify(await Promise.all(tables.map(rowsOf))), threads: (await rowsOf("threads")).length };
  };

  expect(await after(89)).toMatchObject({ text: expect.stringContaining(EMAIL), threads: 2 });
  const quarter = await after(91);
  expect(quarter).toMatchObject({ text: expect.not.stringContaining(EMAIL), threads: 0 });
  expect(quarter.text).toContain(STREET);
  expect(await readEverything(stage.api)).toContain("Its result was erased.");
  expect((await after(401)).text).not.toContain(STREET);
  expect(await readEverything(stage.api)).toContain("Limit broken by refunds");
  expect((await verify(stage)).problems).toEqual([]);
});

test("a backup taken under load restores, and nothing that happened after it happens again", async () => {
  const { stage, config, payments, agent, undone, outage, rogue, pending } = await openNight();
  await outage();
  const held = await agent.ask("refund", { customer: OTHER, amount: 200 });
  const other = await stage.api.post("/tokens", { name: "leaver", role: "administrator" });
  await stage.decide(await pending("call"), "approve");
  const [folder, fix] = [scratch(), await pending("action")];
  const file = join(folder, "backup.tar.gz");
  const acknowledged = [(await agent.ask("look_up", { order: 0 })).id];
  let isTaking = true;
  const taking = cli(stage, "backup", file).finally(() => (isTaking = false));
  while (isTaking && acknowledged.length < 50) acknowledged.push((await agent.ask("look_up", { order: 1 })).id);
  expect(await taking).toMatchObject({ code: 0 });

  expect((await agent.wait(held)).decision).toBe("allow");
  await stage.decide(fix, "approve");
  await stage.api.send("DELETE", "/tokens/leaver");
  expect(payments.releases).toHaveLength(1);
  const later = (await stage.api.get("/audit/head")).head;

  const stamp = { at: new Date(stage.now()).toISOString(), actor: "on-call" };
  await expect(restore(file, stage.dataDir, false, stamp)).rejects.toThrow("already holds data");
  const whole = readFileSync(file);
  for (const bytes of [whole.subarray(0, -9), whole.with(whole.length >> 1, ~whole[whole.length >> 1]), "text"]) {
    writeFileSync(join(folder, "damaged"), bytes);
    await expect(restore(join(folder, "damaged"), join(folder, "data"), false, stamp)).rejects.toThrow("whole backup");
  }
  await stage.restart(config, async () => {
    rmSync(stage.dataDir, { recursive: true });
    const { stdout } = await nightdesk(["restore", file, "--data-dir", stage.dataDir, "--json"]);
    expect(JSON.parse(stdout)).toMatchObject({ auditProblems: [], incidents: [fix.owner], heldCalls: 1 });
  });

  expect((await stage.api.get("/subjects")).items.map(({ name }) => name)).toContain("payments");
  expect(await stage.api.get(`/ledger/${acknowledged[0]}`)).toMatchObject({ tool: "look_up" });
  expect(await stage.api.get("/freeze")).toMatchObject({ on: true });
  const headers = { authorization: `Bearer ${other.secret}` };
  expect((await fetch(`${stage.server.url}/api/v1/incidents`, { headers })).status).toBe(401);
  await stage.api.post("/freeze", { on: false });
  expect((await stage.api.send("POST", `/approvals/${fix.id}/approve`, { digest: fix.digest })).status).toBe(409);
  expect((await stage.api.get(`/guard/calls/${held.id}`)).decision).toBe("deny");
  await stage.settle();
  expect(payments.releases).toHaveLength(1);
  expect((await stage.api.get(`/incidents/${fix.owner}`)).escalation).toContain("restored from a backup");
  expect((await verify(stage)).problems).toEqual([]);
  expect((await verify(stage, later)).intact).toBe(false);

  // An undo is approved after a backup, and again after its restore.
  await rogue({ customer: EMAIL });
  writeFileSync(file, Buffer.from(await (await stage.api.send("POST", "/backups")).arrayBuffer()));
  await stage.decide(await pending("undo"), "approve");
  await stage.restart(config, async () => {
    rmSync(stage.dataDir, { recursive: true });
    await restore(file, stage.dataDir, true, { ...stamp, at: new Date(stage.now()).toISOString() });
  });
  await stage.api.post("/freeze", { on: false });
  const undo = await pending("undo");
  await stage.decide(undo, "approve");
  expect(undone).toHaveLength(1);
  expect((await stage.api.get(`/incidents/${undo.owner}`)).containment.calls).toMatchObject([{ fate: "unknown" }]);
});

test("a state that another tool put back is disarmed in place", async () => {
  const { stage, config, agent } = await openNight();
  const held = await agent.ask("refund", { customer: OTHER, amount: 200 });
  const stamp = { at: new Date(stage.now()).toISOString(), actor: "on-call" };
  await expect(disarmRestored(scratch(), {}, false, stamp)).rejects.toThrow("holds no state");
  await expect(disarmRestored(stage.dataDir, {}, false, stamp)).rejects.toThrow("in use");
  await stage.restart(config, () => disarmRestored(stage.dataDir, {}, true, stamp));
  expect(await agent.wait(held)).toMatchObject({ decision: "deny", message: expect.stringContaining("restored") });
  expect(await stage.api.get("/freeze")).toMatchObject({ on: true, actor: "on-call" });
});
