import fc from "fast-check";
import { expect, test } from "vitest";
import { Grail } from "../../../demo/dynatrace/grail.ts";
import { parse } from "../../../demo/dynatrace/parse.ts";
import { runDql } from "../../../demo/dynatrace/query.ts";
import { timestamp } from "../../../demo/dynatrace/values.ts";
import { field, quoted } from "./dql.ts";
import { logSearch } from "./samples.ts";

const SEEDED = { seed: 6, numRuns: 300 };
const pieces = fc.constantFrom(
  '"',
  "\\",
  "`",
  "|",
  "'",
  "{",
  "}",
  "]",
  " ",
  "//",
  "/*",
  '"""',
  " or true",
  "a.b",
  "é",
  "😀",
  "null",
);
const awkward = fc.oneof(fc.string({ unit: pieces }), fc.string({ unit: "grapheme" }));

test("quoted text is one string, and a field's name one name, whatever they hold", () => {
  fc.assert(
    fc.property(awkward, (text) => {
      const args = [
        { kind: "value", value: text },
        { kind: "field", name: `x${text}` },
      ].map((expression) => ({ expression }));
      expect(parse(`fields ${quoted(text)}, ${field(`x${text}`)}`)).toMatchObject([{ name: "fields", args }]);
    }),
    SEEDED,
  );
});

test("backslashes are escaped before quotes, and control characters are refused", () => {
  expect(quoted('a\\" | b')).toBe('"a\\\\\\" | b"');
  expect([field("a.b_c"), field("my-metric"), field("true")]).toEqual(["a.b_c", "`my-metric`", "`true`"]);
  for (const text of ["a\nb", "\0", "\x85"]) expect(() => quoted(text)).toThrow("control character");
});

test("a search finds the subject that it names, and no other", () => {
  fc.assert(
    fc.property(awkward, (name) => {
      const grail = new Grail(() => 9, 0);
      const row = (service: string) => ({ "service.name": service, timestamp: timestamp(1), content: name });
      grail.add(
        "logs",
        [name, `${name}!`].map((service) => ({ time: 1, row: row(service) })),
      );
      const query = {
        from: 0,
        to: 9,
        subject: { subject: name, environment: "", namespace: "" },
        contains: name,
        limit: 5,
      };
      const { statement } = logSearch(query, { budget: { query: 1e9, day: 1e9 } });
      expect(runDql(statement, grail, () => {}).rows).toMatchObject([{ subject: name }]);
    }),
    SEEDED,
  );
});
