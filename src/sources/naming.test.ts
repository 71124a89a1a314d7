import { expect, test } from "vitest";
import { namingSchema, subjectNamed } from "./naming.ts";

test("an alias fills in an environment, and never overrules a label", () => {
  const naming = namingSchema.parse({ aliases: { "pay-svc": { subject: "payments", environment: "prod" } } });
  expect(subjectNamed(naming, { service: "pay-svc" })).toMatchObject({ subject: "payments", environment: "prod" });
  expect(subjectNamed(naming, { service: "pay-svc", env: "staging" })).toMatchObject({
    subject: "payments",
    environment: "staging",
  });
});
