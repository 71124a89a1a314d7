import { expect, test } from "vitest";
import { detectionSchema } from "../../detect/settings.ts";
import { describeRepeat, withTimes } from "./times.ts";

test("rewrites each instant of a sentence, and nothing that only looks like one", () => {
  const sentence = "From 2027-03-01T12:00:00.000Z to 2027-03-01T13:30:00.000Z, not 2027-02-30T00:00:00.000Z.";
  expect(withTimes(sentence, (at) => at.slice(11, 16))).toBe("From 12:00 to 13:30, not 2027-02-30T00:00:00.000Z.");
});

test("describes a repeating window as it was configured", () => {
  const repeat = { days: ["sat", "sun"], at: "2:30", for: "1h", zone: "Europe/Berlin" };
  const [window] = detectionSchema.parse({ maintenance: [{ repeat }] }).maintenance;
  expect(describeRepeat(window.repeat)).toBe("Every sat, sun at 02:30 (Europe/Berlin) for 1 h");
});
