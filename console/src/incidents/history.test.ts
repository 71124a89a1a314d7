import { expect, test } from "vitest";
import { HOUR, MINUTE, toInstant } from "../../../src/core/time.ts";
import type { Incident } from "../../../src/incidents/incident.ts";
import { windowOf } from "./history.ts";

const ONSET = Date.UTC(2026, 0, 5, 3);
const after = (minutes) => toInstant(ONSET + minutes * MINUTE);

test.each([undefined, after(9)])("charts cover an incident that is ahead of the browser's clock (%s)", (resolvedAt) => {
  const incident = { onsetAt: after(0), openedAt: after(1), updatedAt: after(9), resolvedAt } as Incident;
  expect(windowOf(incident, ONSET - 3 * HOUR)).toEqual({ from: ONSET - 6 * MINUTE, to: ONSET + 9 * MINUTE });
});
