import fc from "fast-check";
import { expect, test } from "vitest";
import { alertOf, messageOf, NO_END } from "../../test/support/alerts.ts";
import { namingSchema } from "../sources/naming.ts";
import { parseNotification } from "./alertmanager.ts";
import { namedBy, placeAmong } from "./signals.ts";

const START = Date.parse("2027-03-01T12:00:00Z");
const parse = (...alerts: object[]) => parseNotification("Alertmanager", messageOf(alerts)).alerts;

test("whatever an optional field holds, the alert is kept", () => {
  const field = fc.constantFrom("annotations", "startsAt", "endsAt", "generatorURL", "fingerprint", "values");
  const outer = fc.constantFrom("groupKey", "truncatedAlerts", "commonAnnotations", "commonLabels", "version");
  const odd = fc.option(fc.jsonValue(), { nil: undefined });
  fc.assert(
    fc.property(field, odd, outer, odd, (name, value, outerName, outerValue) => {
      const alert = alertOf({ service: "orders" }, START, { [name]: value });
      const message = JSON.parse(JSON.stringify(messageOf([alert], { [outerName]: outerValue })));
      expect(parseNotification("Grafana", message).alerts).toMatchObject([
        { status: "firing", labels: { service: "orders" } },
      ]);
    }),
    { seed: 6, numRuns: 150 },
  );
});

test("each alert has its own status, and times are read as Go writes them", () => {
  expect(
    parse(
      alertOf({}, START, { startsAt: "2027-03-01T13:00:00.123456789+01:00" }),
      alertOf({}, START, { status: "Resolved", startsAt: NO_END, labels: { code: 500, odd: null } }),
    ),
  ).toMatchObject([
    { status: "firing", startsAt: START + 123 },
    { status: "resolved", startsAt: undefined, labels: { code: "500" } },
  ]);
});

test("heartbeats raise nothing, and warnings and Grafana's query failures page nobody", () => {
  const given = [
    { alertname: "Watchdog" },
    { severity: "Warning" },
    { alertname: "DatasourceError" },
    { severity: "" },
  ];
  const alerts = parse(...given.map((labels) => alertOf(labels as never, START)));
  expect(alerts.map(({ severity }) => severity)).toEqual(["low", "low", "high"]);
});

test("a body with no list of alerts is refused", () => {
  for (const body of [null, [], { text: "down" }, { alerts: ["down"] }]) {
    expect(() => parseNotification("Grafana", body)).toThrow("a list of `alerts`");
  }
});

test.each([
  [{ service: "orders", job: "apps", env: "prod" }, {}, ["orders", "prod", ""]],
  [{ service: "prom-kube-state-metrics", deployment: "orders", namespace: "shop" }, {}, ["orders", "", "shop"]],
  [{ instance: "10.0.0.1" }, { environment: "prod" }, ["HighErrorRate", "prod", ""]],
  [{ service: "constructor" }, {}, ["constructor", "", ""]],
  [
    { svc: "ord-v2", service: "x" },
    { labels: { subject: "svc" }, aliases: { "ord-v2": "orders" } },
    ["orders", "", ""],
  ],
])("labels %j under %j name %j", (labels, settings, [subject, environment, namespace]) => {
  const named = parse(alertOf(labels as never, START)).map((alert) => namedBy(alert, namingSchema.parse(settings)));
  expect(named).toEqual([{ subject, environment, namespace }]);
});

test("an alert takes on the environment of the one subject that fits, and never gives up its own", () => {
  const inside = (environment: string) => ({ subject: "orders", environment, namespace: "" });
  expect(placeAmong(inside(""), [inside("prod")])).toEqual(inside("prod"));
  expect(placeAmong(inside(""), [inside("prod"), inside("staging")])).toEqual(inside(""));
  expect(placeAmong(inside("staging"), [inside("prod")])).toEqual(inside("staging"));
  expect(placeAmong(inside("staging"), [inside("")])).toEqual(inside("staging"));
});
