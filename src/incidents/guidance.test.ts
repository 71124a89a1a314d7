import { expect, test } from "vitest";
import { stanceOn } from "./guidance.ts";

test.each([
  ["not orders, look at payments", ["payments"], ["orders"]],
  ["Orders is fine but payments doesn't look healthy", ["payments"], ["orders"]],
  ["try orders-db rather than orders", ["orders-db"], ["orders"]],
  ["have another look", [], []],
])("%s", (note, pointedAt, ruledOut) => {
  expect(stanceOn([note], ["orders", "orders-db", "payments"], String)).toEqual({ pointedAt, ruledOut });
});
