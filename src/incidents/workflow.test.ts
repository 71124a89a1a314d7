import { describe, expect, test } from "vitest";
import { alertOf, messageOf } from "../../test/support/alerts.ts";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { BUCKET, openStage } from "../../test/support/stage.ts";
import { HOUR, MINUTE } from "../core/time.ts";

/** A bad release has been noticed, and its rollback waits for a person. */
async function outage({ rollback = {}, incidents = {} } = {}) {
  const payments = await startPayments();
  const stage = await openStage({ ...payments.declared(rollback), incidents }, [payments]);
  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  const incident = await stage.incident();
  expect(incident).toMatchObject({ subject: "payments", phase: "awaiting-approval" });
  return { payments, stage, id: incident.id, approval: incident.approvals.at(-1) };
}

describe("a proposal", () => {
  test("is run once when approved, proved on fresh traffic and written up", async () => {
    const { payments, stage, id, approval } = await outage();
    expect(approval.request.proposal).toMatchObject({
      title: "Roll payments back to 1.0.0",
      arguments: { version: GOOD },
      undo: { arguments: { version: BAD } },
    });
    expect(payments.releases).toEqual([]);

    const approve = () => stage.api.send("POST", `/approvals/${approval.id}/approve`, { digest: approval.digest });
    const answers = await Promise.all([approve(), approve(), approve()]);
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
    await stage.settle();
    expect(payments.releases).toEqual([{ version: GOOD, key: approval.id }]);
    expect((await stage.incident()).phase).toBe("verifying");

    await stage.pass(6 * MINUTE, 2 * MINUTE);
    const incident = await stage.incident();
    expect(incident).toMatchObject({ phase: "resolved", resolution: "recovered" });
    const cited = incident.diagnosis.suspects[0].claims.flatMap(({ evidence }) => evidence);
    for (const evidence of [...cited, ...incident.verification.evidence]) {
      expect((await stage.api.get(`/evidence/${evidence}`)).outcome.kind).not.toBe("failed");
    }
    const postmortem = await stage.api.text(`/incidents/${id}/postmortem`);
    expect(postmortem).toContain("# Postmortem: Bad release of payments");
    expect(postmortem).toContain("approved by admin");
    expect(postmortem).not.toContain("did not happen");
  });

  test("is bound to its digest, and runs nothing when rejected", async () => {
    const { payments, stage, approval } = await outage();
    await expect(stage.decide({ ...approval, digest: "0".repeat(64) }, "approve")).rejects.toThrow("409");
    await stage.decide(approval, "reject", { note: "mid-migration" });
    await stage.pass(12 * MINUTE, 4 * MINUTE);
    const incident = await stage.incident();
    expect(incident.phase).toBe("escalated");
    expect(incident.approvals).toMatchObject([{ status: "rejected", note: "mid-migration", settledBy: "admin" }]);
    expect(payments.releases).toEqual([]);
  });

  test("gives way to a new investigation when redirected", async () => {
    const { stage, id, approval } = await outage();
    await stage.decide(approval, "redirect", { note: "look at payments again" });
    const { approvals } = await stage.incident();
    expect(approvals.map(({ status }) => status)).toEqual(["redirected", "pending"]);
    const { items } = await stage.api.get(`/incidents/${id}/events`);
    expect(items.map(({ text }) => text)).toContain("Reading the note as: look closely at payments.");
  });

  test("expires, and can then not be approved", async () => {
    const { payments, stage, approval } = await outage({ incidents: { approvalExpiry: "5m" } });
    await stage.pass(6 * MINUTE);
    await expect(stage.decide(approval, "approve")).rejects.toThrow("expired");
    expect(await stage.incident()).toMatchObject({ phase: "escalated", approvals: [{ status: "expired" }] });
    expect(payments.releases).toEqual([]);
  });

  test("is withdrawn when the trouble heals by itself", async () => {
    const { payments, stage } = await outage();
    payments.release(GOOD);
    await stage.pass(10 * MINUTE, 2 * MINUTE);
    expect(await stage.incident()).toMatchObject({ resolution: "healed", approvals: [{ status: "withdrawn" }] });
    expect(payments.releases).toEqual([]);
  });

  test("is not run on a target that has changed since", async () => {
    const { payments, stage, approval } = await outage();
    payments.release("3.0.0");
    await stage.decide(approval, "approve");
    expect((await stage.incident()).attempts).toMatchObject([{ outcome: { kind: "refused" } }]);
    expect(payments.releases).toEqual([]);
  });

  test("waits through a restart, but does not outlive an edit to its action", async () => {
    const { payments, stage, approval } = await outage();
    await stage.restart(payments.declared({ exposure: "Every charge." }));
    expect((await stage.incident()).approvals).toEqual([approval]);
    await stage.decide(approval, "approve");
    const { attempts, approvals } = await stage.incident();
    expect(attempts[0].outcome.detail).toContain("was changed or removed");
    expect(approvals.at(-1)).toMatchObject({ status: "pending", request: { proposal: { exposure: "Every charge." } } });
    expect(payments.releases).toEqual([]);
  });
});

describe("after acting", () => {
  test("a fix that does not help is escalated with an offer to undo it", async () => {
    const { payments, stage, approval } = await outage();
    payments.failing = true;
    await stage.decide(approval, "approve");
    await stage.pass(11 * MINUTE, 4 * MINUTE);
    const incident = await stage.incident();
    expect(incident.escalation).toContain("did not help");
    expect(incident.approvals.at(-1).request.proposal).toMatchObject({ purpose: "undo", arguments: { version: BAD } });

    await stage.decide(incident.approvals.at(-1), "approve");
    expect(payments.releases.map(({ version }) => version)).toEqual([GOOD, BAD]);
    expect((await stage.incident()).phase).toBe("escalated");
  });

  test("silence is not recovery, and traffic that returns healthy is", async () => {
    const { payments, stage, approval } = await outage();
    await stage.decide(approval, "approve");
    payments.silent = true;
    await stage.pass(11 * MINUTE, 4 * MINUTE);
    expect(await stage.incident()).toMatchObject({ phase: "escalated", verification: { verdict: "no-data" } });
    payments.silent = false;
    await stage.pass(10 * MINUTE, 2 * MINUTE);
    expect((await stage.incident()).resolution).toBe("recovered");
  });

  test("a failing health probe holds back recovery", async () => {
    const { payments, stage, approval } = await outage();
    payments.healthy = false;
    await stage.decide(approval, "approve");
    await stage.pass(11 * MINUTE, 4 * MINUTE);
    expect((await stage.incident()).verification.summary).toContain("fails with status 503");
  });

  test.each([
    { onRelease: "drop", idempotent: false, outcome: "done", sent: 1 },
    { onRelease: "lose", idempotent: false, outcome: "unknown", sent: 1 },
    { onRelease: "lose", idempotent: true, outcome: "unknown", sent: 2 },
    { onRelease: "refuse", idempotent: true, outcome: "failed", sent: 1 },
  ])("a target that would $onRelease the call (idempotent: $idempotent) gives $outcome", async (row) => {
    const { payments, stage, approval } = await outage({ rollback: { idempotent: row.idempotent } });
    payments.onRelease = row.onRelease;
    await stage.decide(approval, "approve");
    await stage.pass(MINUTE);
    const { attempts, phase } = await stage.incident();
    expect(attempts).toMatchObject([{ outcome: { kind: row.outcome } }]);
    expect(phase).toBe(row.outcome === "done" ? "verifying" : "escalated");
    expect(payments.releases.map(({ key }) => key)).toEqual(Array(row.sent).fill(approval.id));
  });

  test("attempts on one target are capped across incidents", async () => {
    const { payments, stage, approval } = await outage({ incidents: { maxAttempts: 1 } });
    await stage.decide(approval, "approve");
    await stage.pass(30 * MINUTE, 6 * MINUTE);
    payments.release(BAD);
    await stage.pass(3 * MINUTE, MINUTE);
    const [first, second] = await stage.incidents();
    expect(first.resolution).toBe("recovered");
    expect(second).toMatchObject({ phase: "escalated", approvals: [], escalation: expect.stringContaining("the cap") });
  });
});

describe("people", () => {
  test("acknowledge, assign and snooze, and a closed incident stays closed", async () => {
    const { stage, id } = await outage();
    await stage.api.post(`/incidents/${id}/acknowledge`);
    await stage.api.post(`/incidents/${id}/assign`, { assignee: "payments team" });
    await stage.api.post(`/incidents/${id}/snooze`, { for: "2m" });
    await stage.pass(BUCKET);
    expect(await stage.incident()).toMatchObject({ acknowledgedBy: "admin", snoozedUntil: expect.any(String) });
    await stage.pass(2 * MINUTE);
    expect((await stage.incident()).snoozedUntil).toBeUndefined();

    await stage.api.post(`/incidents/${id}/close`);
    await stage.restart();
    await stage.pass(5 * MINUTE);
    const closed = { resolution: "closed", assignee: "payments team", approvals: [{ status: "withdrawn" }] };
    expect(await stage.incident()).toMatchObject(closed);
  });

  test("mark a level as expected, which makes it the baseline, across a restart too", async () => {
    const { stage, id } = await outage();
    await stage.api.post(`/incidents/${id}/expected`);
    await stage.pass(10 * MINUTE, 5 * MINUTE);
    await stage.restart();
    await stage.pass(HOUR / 4);
    expect((await stage.incident()).resolution).toBe("expected");
    const { items } = await stage.api.get("/subjects");
    expect(items.map(({ health }) => health)).toEqual(["healthy", "healthy"]);
  });
});

test("staging never stands for production, and one waiting incident blocks no other", async () => {
  const [production, staging] = [await startPayments("payments", "prod"), await startPayments("payments", "staging")];
  const stage = await openStage(production.declared(), [production, staging]);
  await stage.pass(10 * MINUTE);
  staging.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  expect(await stage.incident()).toMatchObject({ environment: "staging", phase: "escalated", approvals: [] });

  production.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  const [, second] = await stage.incidents();
  await stage.decide(second.approvals[0], "approve");
  expect([production.version, staging.version]).toEqual([GOOD, BAD]);
});

test("once the clock is set back, owed work goes on, and traffic from before the trouble proves no recovery", async () => {
  const payments = await startPayments();
  const stage = await openStage({ detection: { learning: "1h" } }, [payments]);
  await stage.pass(12 * MINUTE);
  const alert = alertOf({ service: "payments" }, stage.now());
  payments.silent = true;
  await stage.api.post("/alerts/alertmanager", messageOf([alert]));
  await stage.pass(MINUTE);
  const { id } = await stage.incident();

  await stage.server.nightdesk.desk.incidents.command(id, { kind: "redirect", note: "Look again" }, "admin");
  stage.setClockBack(10 * MINUTE);
  await stage.settle();
  expect((await stage.incident()).investigating).toBeUndefined();

  await stage.api.post("/alerts/alertmanager", messageOf([{ ...alert, status: "resolved" }]));
  await stage.settle();
  await stage.pass(6 * MINUTE);
  expect((await stage.incident()).phase).toBe("verifying");
});
