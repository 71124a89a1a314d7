import { describe, expect, test } from "vitest";
import { type Moment, recordShop, START } from "../../test/support/shop-scene.ts";
import { randomId } from "../core/digest.ts";
import { SECOND, toMs } from "../core/time.ts";
import { overriding, type Source } from "../sources/source.ts";
import { type DiagnosisRequest, diagnose } from "./diagnose.ts";
import { Probes } from "./probes.ts";
import { Reader } from "./reader.ts";
import { withSelfCheck } from "./self-check/self-check.ts";

const at = (second: number) => START + second * SECOND;
const ref = (subject: string) => ({ subject, environment: "", namespace: "" });
const from = (onset: number, fault: Partial<Moment>) => (second: number) => second >= onset && fault;

/** Every diagnosis must also pass the check of its claims against their evidence. */
async function diagnosisOf(source: Source, request: DiagnosisRequest) {
  const reader = new Reader({ source, probes: new Probes([]), clock: () => request.until, newId: randomId });
  const diagnosis = withSelfCheck(await diagnose(request, reader, () => {}), reader);
  expect(diagnosis.selfCheck?.conditions.find(({ name }) => name === "claims")).toMatchObject({ passed: true });
  return diagnosis;
}

describe("ten seconds after the onset, with thirty of baseline", () => {
  const leak = (second: number) => ({ connections: Math.min(20, 1 + Math.max(0, second - 27) * 6) });
  test.for([
    ["payments", "bad-release", from(30, { paymentsVersion: "1.1.0", paymentsFail: true })],
    ["payments", "errors", from(30, { paymentsFail: true })],
    ["orders", "overload", from(30, { perSecond: 24, ordersMs: 350 })],
    ["orders", "slowdown", from(30, { ordersMs: 350 })],
    ["orders", "resource-leak", leak],
    ["orders-db", "slowdown", from(30, { databaseMs: 400 })],
    ["payments", "network-delay", from(30, { networkMs: 400 })],
    ["orders", "broken-logic", from(30, { charges: false })],
  ] as const)("it names %s and %s", async ([subject, faultClass, fault]) => {
    const diagnosis = await diagnosisOf(await recordShop(40, fault), { onset: at(30), until: at(40) });
    expect([diagnosis.suspects[0]?.subject, diagnosis.faultClass]).toEqual([subject, faultClass]);
    expect(["high", "medium"]).toContain(diagnosis.confidence);
  });
});

test("a caller that fails with its callee is ruled out, with evidence, until a person clears the callee", async () => {
  const store = await recordShop(40, from(30, { paymentsFail: true }));
  const request = { onset: at(30), until: at(40) };
  const { ruledOut } = await diagnosisOf(store, request);
  const orders = ruledOut.find(({ subject }) => subject === "orders");
  expect(orders?.reason).toMatch(/^It suffers from trouble in payments, which it calls\. .* rose from 0% to 7\d/);
  expect(orders?.evidence).not.toEqual([]);

  const redirected = await diagnosisOf(store, { ...request, guidance: { suspected: [], cleared: [ref("payments")] } });
  expect(redirected.suspects.map(({ subject }) => subject)).not.toContain("payments");
  expect(redirected.ruledOut[0]).toMatchObject({ subject: "payments", reason: expect.stringContaining("person") });
});

test.for([
  ["nothing", () => false as const],
  ["a harmless release", from(30, { paymentsVersion: "1.1.0" })],
  ["a rush that is served", from(30, { perSecond: 24 })],
] as const)("%s is inconclusive, with or without an onset", async ([, change]) => {
  const store = await recordShop(44, change);
  for (const onset of [at(30), undefined]) {
    const diagnosis = await diagnosisOf(store, { onset, earliest: START, until: at(44) });
    expect(diagnosis).toMatchObject({ confidence: "inconclusive", faultClass: "unknown" });
  }
});

test("it finds the onset of trouble that ended long before the data does", async () => {
  const store = await recordShop(120, (second) => second >= 30 && second < 44 && { databaseMs: 400 });
  for (const onset of [at(30), undefined]) {
    const diagnosis = await diagnosisOf(store, { onset, earliest: START, until: at(120) });
    expect(diagnosis.suspects[0]?.subject).toBe("orders-db");
    expect(Math.abs(toMs(diagnosis.onsetAt) - at(30))).toBeLessThanOrEqual(2 * SECOND);
  }
});

test("an earlier outage and its release are not taken for the baseline or the cause", async () => {
  const earlier = { paymentsVersion: "1.1.0", paymentsFail: true };
  const store = await recordShop(80, (second) =>
    second >= 20 && second < 50 ? earlier : second >= 70 && { paymentsFail: true },
  );
  const { suspects, faultClass } = await diagnosisOf(store, { onset: at(70), until: at(80) });
  expect([suspects[0]?.subject, faultClass]).toEqual(["payments", "errors"]);
  expect(suspects[0]?.claims.find(({ finding }) => finding === "error-origin")?.shift?.before).toBeLessThan(0.05);
});

test("a query that fails is reported and lowers the confidence, and the window read has a bound", async () => {
  const store = await recordShop(40, from(30, { paymentsFail: true }));
  let earliest = Number.POSITIVE_INFINITY;
  const flaky = overriding(store, {
    series: (query) => {
      earliest = Math.min(earliest, query.from);
      return query.families?.includes("metrics") ? Promise.reject(new Error("timed out")) : store.series(query);
    },
  });
  const diagnosis = await diagnosisOf(flaky, { onset: at(30), until: at(40) });
  expect(diagnosis).toMatchObject({ confidence: "medium", gaps: ["Could not read metrics: timed out"] });
  expect(earliest).toBe(at(30) - 240 * 2 * SECOND);
});

test("when a step stops, the callee that the same work still asks is the second suspect", async () => {
  const store = await recordShop(40, from(30, { charges: false }));
  const { suspects } = await diagnosisOf(store, { onset: at(30), until: at(40) });
  expect(suspects.map(({ subject }) => subject)).toEqual(["orders", "orders-db"]);
});
