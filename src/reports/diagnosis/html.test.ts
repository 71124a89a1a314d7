import { expect, test } from "vitest";
import { diagnosisHtml } from "./html.ts";

test("outside text stays text, secrets are hidden, and a pause in the data is a gap in the line", () => {
  const markup = '"><img src=x onerror=alert(1)>';
  const subject = { subject: markup, environment: markup, namespace: "" };
  const times = [0, 1, 2, 3, 8, 9].map((step) => step * 1000);
  const series = {
    ...subject,
    family: "metrics",
    name: markup,
    times,
    values: { value: [1, 1, 1, 1, 4, 4], count: [] },
  };
  const found = (id, read, item) => ({
    id,
    read,
    input: { subject: markup },
    outcome: { kind: "found", result: { items: [item], resolutionMs: 1000 } },
  });
  const windows = { baseline: { from: 0, to: 8000 }, during: { from: 8000, to: 10_000 } };
  const shift = { measure: "value", unit: markup, before: 1, after: 4, ...windows };
  const claim = { ...subject, text: markup, evidence: ["ev-1", "ev-2"], shift };
  const diagnosis = {
    confidence: "high",
    summary: markup,
    faultClass: "errors",
    onsetAt: "1970-01-01T00:00:08.000Z",
    suspects: [{ ...subject, claims: [claim] }],
    symptoms: [],
    ruledOut: [{ ...subject, reason: markup, evidence: [] }],
    gaps: [markup],
    evidence: [found("ev-1", "series", series), found("ev-2", "logs", { body: `${markup} hunter2-hunter2` })],
  };
  const html = diagnosisHtml(diagnosis as never, ["hunter2-hunter2"]);
  expect(html).not.toMatch(/<img|hunter2/);
  expect(html).toContain("For example: &quot;&gt;&lt;img");
  expect(html).toContain('d="M5 75h0L15 75h0L25 75h0L35 75h0M85 0h0L95 0h0"');
});
