import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Refusal } from "../core/errors.ts";
import { defaultConfig, parseConfig } from "./load.ts";

const parse = (text: string, environment = {}) => parseConfig(text, "nightdesk.yaml", environment);

const ACTION = `actions:
  - name: scale
    target: { subject: orders }
    suits: [overload]
    arguments:
      count: { type: integer, min: 1, max: 9, value: 3 }
    http:
      url: http://127.0.0.1:9/scale
      body: { count: "{count}" }
`;

test.each([
  ["detection:\n  bucket: 30\n", "line 2: detection.bucket: expected a number with a unit"],
  ["detection:\n  bucket: 5m\n", "incidents.verifyWithin: too short to judge a fix on buckets of 5 min; set it to"],
  ["incidents:\n\n  max_attempts: 2\n", "line 3: incidents.max_attempts: unknown setting; write `maxAttempts`"],
  ["Actions: []\n", "line 1: Actions: unknown setting; write `actions`"],
  ["detection:\n\tbucket: 30s\n", "line 2: indent with spaces"],
  ["just words\n", "line 1: expected object, received string; the file should hold settings"],
  [ACTION.replace("overload", "overlod"), 'line 4: actions[0].suits[0]: expected one of "bad-release"'],
  [ACTION.replace("max: 9, ", ""), "line 6: actions[0].arguments.count.max: missing"],
  [ACTION.replace("value: 3", 'value: "3 +"'), "line 6: actions[0].arguments.count.value: not valid CEL"],
  [
    ACTION.replace("value: 3", "value: probes.state.load"),
    "line 2: actions[0]: it reads probes.state; declare a probe",
  ],
  [ACTION.replace('"{count}"', '"{size}"'), "line 7: actions[0].http: {size} is not declared"],
  [ACTION.replace("127.0.0.1:9", "${HOST}"), "line 8: HOST is not set"],
  [`${ACTION}    undo: { action: shrink }\n`, 'line 10: actions[0].undo.action: no action is called "shrink"'],
  [ACTION + ACTION.replace("actions:\n", ""), 'line 10: actions[1].name: "scale" is used twice'],
])("a wrong file names the line and the mend: %#", (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test.each(["", "# nothing yet\n", "actions:\n#  - name: later\n"])("%j gives the defaults", (text) => {
  expect(parse(text)).toEqual(defaultConfig());
});

test("a file as editors save it means the same", () => {
  const { definition } = parse(ACTION).actions[0];
  for (const text of [`\uFEFF${ACTION}`, ACTION.replaceAll("\n", "\r\n"), `\n\n${ACTION.replaceAll("\n", "  \n\n")}`]) {
    expect(parse(text).actions[0].definition).toBe(definition);
  }
});

test("a variable's value stays text, and a secret one is in no error", () => {
  const text = `${ACTION}    exposure: \${WHAT}\n`;
  expect(parse(text, { WHAT: "a: [b]\n- c" }).actions[0].exposure).toBe("a: [b]\n- c");
  const wrong = () => parse("detection:\n  bucket: ${SHOP_SECRET}\n", { SHOP_SECRET: "open-sesame" });
  expect(wrong).toThrow('"[redacted]"');
});

test("any damage to a real file gives a configuration or a refusal", () => {
  const file = readFileSync(new URL("../../demo/nightdesk.yaml", import.meta.url), "utf8");
  const environment = new Proxy({}, { get: () => "http://127.0.0.1:9" });
  const damage = fc.tuple(fc.nat(file.length), fc.nat(40), fc.string({ maxLength: 4 }));
  const survives = fc.property(damage, ([at, length, inserted]) => {
    try {
      expect(parse(file.slice(0, at) + inserted + file.slice(at + length), environment).actions).toBeInstanceOf(Array);
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
    }
  });
  fc.assert(survives, { seed: 1, numRuns: 100 });
});

test.each([
  ["detection:\n  bucket:\u00A030s\n  lateness: 5s", "line 2: this has a no-break space"],
  ["detection:\r  bucket: 30s\r  lateness: 5s", "bare carriage return"],
  ["```yaml\ndetection:\n  bucket: 30s\n```", "line 1: remove the ``` lines"],
])("a character that cannot be seen is named: %j", (text, cause) => {
  expect(() => parseConfig(text, "nightdesk.yaml", {})).toThrow(cause);
});

test.each([
  ["cloudRun", { do: "rollback", project: "shop", region: "europe-west1" }, { service: "orders-staging" }],
  ["kubernetes", { do: "rollback" }, { deployment: "orders-staging" }],
])("one %s workload cannot belong to two environments", (kind, declared, itsOwn) => {
  const action = (environment, more = {}) => ({
    name: environment,
    target: { subject: "orders", environment },
    [kind]: { ...declared, ...more },
  });
  const kubernetes = ["prod", "staging"].map((environment) => ({ environment, namespaces: ["shop"] }));
  const beside = (other) => parse(JSON.stringify({ kubernetes, actions: [action("prod"), other] }));
  expect(() => beside(action("staging"))).toThrow(
    /actions\[1\]\.target: "prod" acts on .*orders.* another environment/,
  );
  expect(beside(action("staging", itsOwn)).actions).toHaveLength(2);
});
