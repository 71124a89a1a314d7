import fc from "fast-check";
import { expect, test } from "vitest";
import { Refusal } from "../core/errors.ts";
import { MINUTE, toInstant } from "../core/time.ts";
import { obey } from "./commands.ts";
import { evolve, fold } from "./evolve.ts";
import { open, react, watchStart } from "./reactions.ts";
import { incidentSettingsSchema } from "./settings.ts";
import { awaited, pendingApproval } from "./status.ts";
import { dueAt } from "./work.ts";

const ORDERS = { subject: "orders", environment: "", namespace: "" };
const onsetAt = toInstant(0);
const signal = (key) => ({
  ...ORDERS,
  key,
  origin: "detector",
  kind: "errors",
  severity: "high",
  onsetAt,
  summary: key,
});
const proposal = (action, purpose = "fix") => ({ ...ORDERS, purpose, action, title: action, evidence: [] });
const diagnosis = (faultClass) => ({ confidence: "high", onsetAt, suspects: [{ ...ORDERS, faultClass, claims: [] }] });

const key = fc.constantFrom("a", "b");
/** Most inputs aim at the latest approval or round. The rest are late. */
const age = fc.constantFrom(0, 0, 0, 1);
const weighted = (weight, fields) => ({ weight, arbitrary: fc.record(fields) });
const is = fc.constant;
const moves = fc.oneof(
  weighted(1, { kind: is("signals"), raised: key.map((one) => [signal(one)]) }),
  weighted(2, { kind: is("signals"), cleared: is(["a", "b"]) }),
  weighted(2, { kind: is("timer"), wait: fc.constantFrom(1, 11, 61) }),
  weighted(5, { kind: is("investigated"), age, fault: fc.constantFrom("overload", "errors", "unknown") }),
  weighted(1, { kind: is("investigation-failed"), age, reason: is("no answer") }),
  weighted(5, { kind: is("decide"), age, verdict: fc.constantFrom("approved", "approved", "rejected", "redirected") }),
  weighted(5, { kind: is("action-starting"), age }),
  weighted(4, {
    kind: is("action-finished"),
    age,
    how: fc.constantFrom("done", "done", "failed", "refused", "unknown"),
  }),
  weighted(3, { kind: is("verified"), verdict: fc.constantFrom("recovered", "still-failing", "no-data") }),
  weighted(1, { kind: is("redirect"), note: is("again") }),
);

function play(script) {
  let ids = 0;
  const moment = { now: 0, newId: () => `apr-${++ids}`, settings: incidentSettingsSchema.parse({}), bucketMs: 30_000 };
  const log = [];
  let incident: unknown;
  const record = (events) => {
    for (const event of events) {
      log.push({ ...event, stream: "inc-1", at: toInstant(moment.now), actor: "someone" });
      incident = evolve(incident, log.at(-1));
      expect(incident.approvals.filter(({ status }) => status === "pending")).toEqual(
        [pendingApproval(incident) ?? []].flat(),
      );
    }
  };
  record(open([signal("a")]));
  for (const move of script) {
    moment.now += (move.wait ?? 0.1) * MINUTE;
    const approval = incident.approvals.at(-1 - (move.age ?? 0));
    const input = {
      ...move,
      approvalId: approval?.id ?? "apr-0",
      decision: { verdict: move.verdict, digest: approval?.digest },
      ...(move.kind.startsWith("investigat") && { round: (incident.investigating?.round ?? -1) - move.age }),
      diagnosis: diagnosis(move.fault),
      plan: move.fault === "unknown" ? { reason: "nothing suits" } : { proposal: proposal(move.fault) },
      outcome: { kind: move.how, detail: "" },
      since: watchStart(incident) ?? onsetAt,
      verification: { verdict: move.verdict, summary: "", evidence: [] },
      undo: proposal("undo", "undo"),
    };
    try {
      record((move.kind === "decide" || move.kind === "redirect" ? obey : react)(incident, input, moment));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    const needsNobody = incident.resolution || incident.escalation !== undefined || dueAt(incident) !== undefined;
    expect(needsNobody, "an incident is always ended, with a person, or owed work").toBeTruthy();
  }
  return { log, incident };
}

test("in any order of events, nothing runs unapproved or twice, and only proof ends an incident", () => {
  const seen = new Set();
  const keepsPromises = fc.property(fc.array(moves, { minLength: 10, maxLength: 60, size: "max" }), (script) => {
    const { log, incident } = play(script);
    const started = log.filter(({ type }) => type === "action.started");
    expect(new Set(started.map(({ approvalId }) => approvalId)).size).toBe(started.length);
    for (const { approvalId, at } of started) {
      const { status, settledAt, expiresAt } = incident.approvals.find(({ id }) => id === approvalId);
      expect([status, settledAt <= at, at < expiresAt]).toEqual(["approved", true, true]);
    }
    if (incident.resolution) {
      expect(incident.verification.verdict).toBe("recovered");
      expect(incident.signals.filter(({ clearedAt }) => !clearedAt)).toEqual([]);
      expect([awaited(incident), log.at(-1).type]).toEqual([[], "incident.resolved"]);
    }
    expect(fold(JSON.parse(JSON.stringify(log)))).toEqual(incident);
    seen.add(incident.resolution ?? incident.phase);
  });
  fc.assert(keepsPromises, { seed: 1, numRuns: 400 });
  expect([...seen]).toEqual(expect.arrayContaining(["recovered", "healed", "acting", "verifying", "escalated"]));
});
