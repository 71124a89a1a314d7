import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TOKEN } from "../../test/support/api.ts";
import { nightdesk, scratch } from "../../test/support/cli.ts";
import { carefulModel } from "../../test/support/inquiry.ts";
import { type Heard, type Move, startModelServer } from "../../test/support/model-servers.ts";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { openStage } from "../../test/support/stage.ts";
import { MINUTE } from "../core/time.ts";

/** Detection is still learning, so only a person can say that something is wrong. */
const UNWATCHED = { detection: { learning: "1d" } };

async function desk(settings = {}, environment = {}) {
  const payments = await startPayments();
  const stage = await openStage({ ...payments.declared(), ...settings }, [payments], environment);
  await stage.pass(10 * MINUTE);
  const report = async (text: string, timeZone = "Europe/Paris") => {
    const opened = await stage.api.post("/incidents", { text, timeZone });
    await stage.settle();
    return opened;
  };
  const inbox = async () => (await stage.api.get("/approvals?status=pending")).items;
  const cli = (...args: string[]) => nightdesk(args, { NIGHTDESK_URL: stage.server.url, NIGHTDESK_TOKEN: TOKEN });
  return { payments, stage, report, inbox, cli };
}

test("a report is investigated, redirected, fixed and proved, with no model", async () => {
  const { payments, stage, report, inbox, cli } = await desk(UNWATCHED);
  payments.release(BAD);
  await stage.pass(5 * MINUTE);
  expect(await stage.incidents()).toEqual([]);

  const { reading, incident } = await report("<b>payments-web</b> failing since 13:13, password=hunter22");
  expect(reading.text).toBe(
    'Read as payments-web, since 1 Mar 13:10 (Europe/Paris), when its data moved; "13:13" is 1 Mar 13:13 (Europe/Paris).',
  );
  const [first] = await inbox();
  expect(first.request).toMatchObject({ kind: "finding", title: "Bad release of payments" });
  await stage.decide(first, "redirect", { note: "look at payments again" });
  const [finding, fix, ...others] = await inbox();
  expect([finding.id === first.id, fix.request.kind, others]).toEqual([false, "action", []]);

  await stage.decide(fix, "approve");
  expect([await inbox(), payments.version]).toEqual([[], GOOD]);
  payments.silent = true;
  await stage.pass(11 * MINUTE, 6 * MINUTE);
  expect(await stage.incident()).toMatchObject({ phase: "escalated", verification: { verdict: "no-data" } });
  payments.silent = false;
  await stage.pass(10 * MINUTE, 5 * MINUTE);
  expect(await stage.incident()).toMatchObject({ resolution: "recovered", steering: { accepted: { by: "admin" } } });

  const asked = await cli("ask", incident.id, "was there a deploy?");
  expect(asked.stdout).toMatch(/^No model is configured.*\n {2}- .*2\.0\.0.* ev-/);
  const unrelated = await stage.api.post(`/incidents/${incident.id}/questions`, { question: "is it raining?" });
  expect(unrelated.reply).toMatchObject({ stored: [], note: expect.stringContaining("Nothing on record") });

  const file = join(scratch(), "outage.html");
  await cli("postmortem", incident.id, "-o", file);
  const html = readFileSync(file, "utf8");
  expect(html).toContain("&lt;b&gt;payments-web&lt;/b&gt;");
  expect(html).not.toMatch(/<b>|hunter22|<script/);
  const { figures, sections } = await stage.api.get(`/incidents/${incident.id}/postmortem?format=json`);
  expect([figures.detect, sections[0].title]).toEqual([5 * MINUTE, "Cause"]);
  expect(await stage.api.get("/insights")).toMatchObject({
    incidents: { total: 1, reported: 1 },
    times: { detect: { count: 0 }, recover: { count: 1 } },
    acceptance: { accepted: 1, judged: 1, rate: 1 },
  });
});

test("a rejected finding takes its fix with it, and trouble that passes heals", async () => {
  const { payments, stage, report, inbox } = await desk(UNWATCHED);
  payments.release(BAD);
  await stage.pass(4 * MINUTE);
  await report("nothing works");
  await stage.decide((await inbox())[0], "reject");
  expect([await inbox(), (await stage.incident()).phase]).toEqual([[], "escalated"]);
  payments.release(GOOD);
  await stage.pass(10 * MINUTE, 2 * MINUTE);
  expect((await stage.incident()).resolution).toBe("healed");
  expect((await stage.api.get("/insights")).acceptance).toEqual({ doubted: 1, judged: 1, rate: 0 });
});

test("a groundless report stays open without hiding later trouble, and a second report joins it", async () => {
  const { payments, stage, report, inbox, cli } = await desk();
  await expect(report("it is all broken")).rejects.toThrow(/400.*names no service.*payments, payments-web/);
  const { incident } = await report("payments feels slow");
  await expect(stage.api.post(`/incidents/${incident.id}/accept`)).rejects.toThrow(/409.*inconclusive/);
  await stage.pass(70 * MINUTE, 35 * MINUTE);
  expect([(await stage.incident()).phase, await inbox()]).toEqual(["escalated", []]);

  payments.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  const { stdout } = await cli("investigate", "payments-web errors, began 2 minutes ago", "--time-zone", "UTC");
  const outage = (await stage.incidents()).find(({ phase }) => phase === "awaiting-approval");
  expect(outage).toMatchObject({ title: "Bad release of payments", onsetAt: "2027-03-01T13:20:00.000Z" });
  expect(stdout).toContain(`${outage.id} is already open with the same cause`);
  await stage.settle();
  expect((await inbox()).map(({ owner, request }) => [owner, request.kind])).toEqual([[outage.id, "action"]]);
  expect((await cli("approve", outage.id)).code).toBe(0);
  await stage.settle();
  await stage.pass(8 * MINUTE, 2 * MINUTE);
  expect((await stage.incidents()).map(({ resolution }) => resolution)).toEqual([undefined, "recovered", "merged"]);
});

test("a model's answers and postmortem show only what passed the check", async () => {
  const review = carefulModel(["payments-web"]);
  const drafts: Heard[] = [];
  const script = (heard: Heard): Move => {
    if (heard.prompt.includes("Question:")) {
      const [symptom] = JSON.parse(/^Symptoms: (.*)$/m.exec(heard.prompt)[1]);
      const invented = { ...symptom, text: symptom.text.replace(/to [\d.]+%/, "to 77.7%") };
      const claims = heard.prompt.includes("how bad") ? [symptom, invented] : [symptom];
      return { calls: [["submit", { claims, summary: `Yes, ${symptom.subject} had errors.` }]] };
    }
    if (!heard.prompt.startsWith("Overview:")) return review(heard);
    if (drafts.push(heard) === 1) return "hang";
    const recover = /Recover \| ([^|]+) \|/.exec(heard.prompt)[1];
    const draft = {
      summary: `Version 2.0.0 of payments failed on 2027-03-01, and recovery took ${recover}.`,
      impact: "777 customers could not pay.",
      cause: "A release of payments at 12:10 raised its error rate from 0% to 100%.",
      resolution: "It was rolled back to 1.0.0.",
      wentWell: ["The error rate went from 100% to 0% at 03:33."],
      wentBadly: ["Version 9.9.9 was not tested."],
      followUps: ["The team could try releases on a canary.", "See https://example.com/fix"],
    };
    return { text: JSON.stringify(draft) };
  };
  const server = await startModelServer("google", script);
  const { payments, stage, inbox } = await desk({}, server.environment);
  payments.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  const { id } = await stage.incident();
  expect((await inbox()).map(({ request }) => request.kind)).toEqual(["action"]);

  const ask = async (question: string) => (await stage.api.post(`/incidents/${id}/questions`, { question })).reply;
  const honest = await ask("were users affected?");
  expect(honest).toMatchObject({ summary: expect.stringMatching(/^Yes/), claims: [{ finding: "model" }], stored: [] });
  const flawed = await ask("how bad was it?");
  expect([flawed.claims.length, flawed.summary]).toEqual([1, undefined]);
  expect(flawed.note).toContain("1 claim failed the self-check");

  payments.release(GOOD);
  await stage.pass(10 * MINUTE, 2 * MINUTE);
  expect([(await stage.incident()).resolution, drafts]).toEqual(["healed", []]);
  await expect(stage.api.post(`/incidents/${id}/accept`, { finding: "other" })).rejects.toThrow(/409.*has changed/);
  await stage.api.post(`/incidents/${id}/accept`);
  await expect.poll(() => drafts.length, { timeout: 30_000 }).toBe(1);
  await stage.restart();
  await stage.api.post(`/incidents/${id}/accept`);
  await stage.settle();
  expect(drafts).toHaveLength(3);

  const markdown = await stage.api.text(`/incidents/${id}/postmortem`);
  expect(markdown).toMatch(/## In a model's words\n\nA model, gemini.* 4 passages failed/);
  for (const kept of ["recovery took", "at 12:10 raised", "back to 1.0.0.", "canary"]) expect(markdown).toContain(kept);
  const everything = markdown + (await stage.api.text(`/incidents/${id}/events`));
  expect(everything).not.toMatch(/777 cust|77\.7%|9\.9\.9|03:33\.|example\.com/);
  const { model } = await stage.api.get("/insights");
  expect(model.calls).toBe(server.heard.length);
});

test("a recurring outage shows its precedents, and yields recommendations", async () => {
  const { payments, stage, inbox, cli } = await desk();
  for (let round = 0; round < 3; round++) {
    payments.release(BAD);
    await stage.pass(2 * MINUTE, MINUTE);
    await stage.decide((await inbox())[0], "approve");
    await stage.pass(20 * MINUTE, 5 * MINUTE);
  }
  const ids = (await stage.incidents()).map(({ id }) => id);
  expect((await stage.api.get(`/incidents/${ids[0]}/similar`)).items).toEqual([]);
  expect((await stage.api.get(`/incidents/${ids[2]}/similar`)).items.map(({ id }) => id)).toEqual([ids[1], ids[0]]);
  expect((await cli("incidents", ids[2])).stdout).toContain("Fixed it: Roll payments back to 1.0.0");
  expect((await stage.api.get("/recommendations")).items).toMatchObject([
    { kind: "autonomy", incidents: 3, evidence: ids.toReversed().map((id) => ({ id })) },
    { kind: "root-cause", subject: "payments", incidents: 3 },
  ]);
  expect((await cli("insights")).stdout).toMatch(/3 incidents in the last 30d[\s\S]*100% of 3 judged/);
  expect((await stage.api.get("/insights?over=30m")).incidents.total).toBe(1);
});
