import { expect, test } from "vitest";
import { headline } from "../../../src/reports/display/headline.ts";
import type { SubjectView } from "../../../src/server/views.ts";
import { chooseVisible, keyOf, layOut, MAP_LIMIT, NARROW_LIMIT } from "./map-layout.ts";

const scope = { environment: "", namespace: "" };

function subject(name, health = "healthy") {
  return { ...scope, name, health } as SubjectView;
}

/** A tree of 200 in which each service calls three others. */
function system(failing) {
  const subjects = Array.from({ length: 200 }, (_, n) => subject(`s${n}`, failing.includes(n) ? "failing" : "healthy"));
  const ref = (n) => ({ ...scope, subject: `s${n}` });
  const edges = subjects
    .slice(1)
    .map((_, n) => ({ caller: ref(Math.floor(n / 3)), callee: ref(n + 1), calls: 1, errors: 0 }));
  return { subjects, edges };
}

test("a large map keeps the whole failing path, with no node on another", () => {
  const path = [0, 3, 12, 39, 120];
  const { subjects, edges } = system(path);
  const { keys, links } = chooseVisible(subjects, edges, "");
  expect(keys).toHaveLength(MAP_LIMIT);
  expect(keys).toEqual(expect.arrayContaining(path.map((n) => keyOf(subjects[n]))));

  const boxes = [...layOut(keys, links, false).boxes.values()];
  for (const a of boxes) {
    const touching = boxes.filter((b) => Math.abs(a.left - b.left) < a.width && Math.abs(a.top - b.top) < a.height);
    expect(touching).toEqual([a]);
  }
});

test("the first suspect is on the map however much else fails, and a phone drops only the healthy", () => {
  const storm = system(Array.from({ length: 100 }, (_, n) => n));
  const suspects = [keyOf(storm.subjects[99])];
  expect(chooseVisible(storm.subjects, storm.edges, "", { suspects }).keys).toContain(suspects[0]);

  const { subjects, edges } = system([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  expect(chooseVisible(subjects, edges, "", { limit: NARROW_LIMIT }).keys).toEqual(subjects.slice(0, 9).map(keyOf));
});

test("a chosen subject is shown with its caller and its callees", () => {
  const { subjects, edges } = system([199]);
  const { keys } = chooseVisible(subjects, edges, keyOf(subjects[5]));
  expect(keys).toEqual(expect.arrayContaining([5, 1, 16, 17, 18].map((n) => keyOf(subjects[n]))));
});

test("the headline is green only when every subject is known to be healthy", () => {
  const tone = (subjects, current = true) => headline({ subjects, incidents: [], approvals: [] }, current).tone;
  expect(tone([subject("a")])).toBe("good");
  expect(tone([subject("a")], false)).not.toBe("good");
  expect(tone([])).not.toBe("good");
  for (const health of ["learning", "stale", "degraded", "failing"]) {
    expect(tone([subject("a"), subject("b", health)])).not.toBe("good");
  }
});
