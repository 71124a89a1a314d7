import { expect, test } from "vitest";
import { describeSubject } from "../core/subject.ts";
import { parseTopology, withTopology } from "./topology.ts";

const ref = (subject, environment = "", namespace = "") => ({ subject, environment, namespace });

async function edgesOf(declared, subjects, observed = []) {
  const reading = (items) => async () => ({ items, resolutionMs: 0, completeThrough: 1, truncated: false });
  const source = withTopology({ subjects: reading(subjects), edges: reading(observed) }, { edges: declared });
  const { items } = await source.edges({ from: 0, to: 1 });
  return items.map(({ caller, callee, calls }) => `${describeSubject(caller)} > ${describeSubject(callee)}: ${calls}`);
}

test("an edge never crosses environments", async () => {
  const subjects = [ref("api", "prod"), ref("db", "prod"), ref("api", "staging"), ref("db", "test")];
  expect(await edgesOf([["api", "db"]], subjects)).toEqual(["api (prod) > db (prod): 0"]);
});

test("a caller means the callee of its own namespace, unless it names another", async () => {
  const subjects = [ref("api", "", "a"), ref("db", "", "a"), ref("db", "", "b")];
  expect(await edgesOf([["api", "db"]], subjects)).toEqual(["a/api > a/db: 0"]);
  expect(await edgesOf([["api", "b/db"]], subjects)).toEqual(["a/api > b/db: 0"]);
});

test("observed counts win, and repeats, loops and unknown names add nothing", async () => {
  const observed = [{ caller: ref("api"), callee: ref("db"), calls: 7, errors: 1 }];
  const declared = ["db", "db", "api", "gone"].map((callee) => ["api", callee]);
  expect(await edgesOf(declared, [ref("api"), ref("db")], observed)).toEqual(["api > db: 7"]);
});

test.each(["", "[]", '{"edges": [["a"]]}', '{"edges": [["a", ""]]}'])(
  "%j is refused with the expected form",
  (text) => {
    expect(() => parseTopology(text, "t.json")).toThrow(/^t\.json is not a topology .*"caller", "callee"/);
  },
);
