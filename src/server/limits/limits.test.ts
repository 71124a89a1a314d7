import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { apiAt, TOKEN } from "../../../test/support/api.ts";
import { openStage } from "../../../test/support/stage.ts";
import { Gate, RATES, WRONG_CREDENTIALS } from "./gate.ts";

test("a fleet making 30,000 guard calls a second on one token, and reporting each, is never refused", () => {
  let now = 0;
  const gate = new Gate(() => now);
  let refused = 0;
  for (; now < 20_000; now += 1000 / 60_000) if (gate.pace("guard", "fleet")) refused++;
  expect(refused).toBe(0);
});

test("a sender past its rate is refused alone, in that lane alone, until it slows down", () => {
  let now = 0;
  const gate = new Gate(() => now);
  const passed = (count) => Array.from({ length: count }, () => gate.pace("API", "noisy")).filter((no) => !no).length;
  expect(passed(RATES.API.burst + 10)).toBe(RATES.API.burst);
  expect(gate.pace("API", "noisy")).toMatchObject({ kind: "too-fast", message: expect.stringMatching("1,000 API") });
  expect([gate.pace("API", "quiet"), gate.pace("guard", "noisy")]).toEqual([undefined, undefined]);
  now += 100;
  expect(passed(200)).toBe(RATES.API.perSecond / 10);
});

test("guessing is refused on every door, while a right token and a revoked one get their usual answers", async () => {
  const { url } = (await openStage({})).server;
  const statusOf = async (token) => (await apiAt(url, token).send("GET", "/incidents")).status;
  for (let repeat = 0; repeat < 2 * WRONG_CREDENTIALS.burst; repeat++) expect(await statusOf("revoked")).toBe(401);

  const doors = [
    (guess) => apiAt(url, guess).send("GET", "/incidents"),
    (guess) => apiAt(url, null).send("POST", "/sessions", { code: guess }),
    (guess) => fetch(`${url}/v1/traces`, { method: "POST", headers: { authorization: `Bearer ${guess}` } }),
  ];
  for (const [door, knock] of doors.entries()) {
    const answers = await Promise.all(Array.from({ length: 60 }, (_, guess) => knock(`guess-${door}-${guess}`)));
    const refused = answers.find(({ status }) => status === 429);
    expect(refused?.headers.get("retry-after")).toBe("1");
    expect(await refused?.text()).toMatch("Too many wrong credentials");
  }
  expect([await statusOf(TOKEN), await statusOf("revoked")]).toEqual([200, 401]);
});

test("a body past a limit is refused with the limit's name", async () => {
  const { url } = (await openStage({})).server;
  const answer = async (path, body, headers) => {
    const all = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", ...headers };
    const reply = await fetch(`${url}/api/v1${path}`, { method: "POST", body, headers: all, duplex: "half" });
    return `${reply.status} ${await reply.text()}`;
  };
  const deep = `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`;
  const wide = `{"alerts":[${"{},".repeat(2_000_000)}{}]}`;
  expect(await answer("/tokens", " ".repeat(2 ** 20 + 1))).toMatch(/^413.*larger than 1 MiB/);
  expect(await answer("/tokens", new Blob([" ".repeat(2 ** 20 + 1)]).stream())).toMatch(/^413.*larger than 1 MiB/);
  expect(await answer("/tokens", gzipSync("{}"), { "content-encoding": "gzip" })).toMatch(/^400.*Only telemetry/);
  expect(await answer("/mcp", deep)).toMatch(/^400.*nested more than 100 deep/);
  expect(await answer("/guard/calls", wide)).toMatch(/^413.*2,000,000 values/);
  expect(await answer("/alerts/alertmanager", wide)).toMatch(/^413.*2,000,000 values/);
  expect(await answer("/alerts/grafana", `{"alerts":[${"{},".repeat(50_000)}{}]}`)).toMatch(/^413.*50,000 alerts/);
  for (const vendor of ["alertmanager", "dynatrace"]) expect(await answer(`/alerts/${vendor}`, deep)).toMatch(/^400/);
});
