import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { killRound } from "../crash/kills/kills.ts";
import { launch } from "../crash/kills/process.ts";
import { Rig } from "../crash/kills/rig.ts";
import { alertOf, messageOf } from "../support/alerts.ts";
import { apiAt } from "../support/api.ts";
import { traces } from "../support/otlp.ts";
import { startWebhook } from "../support/receivers.ts";

const eventually = (look) => vi.waitFor(look, { timeout: 90_000, interval: 100 });

test("six kills under traffic break no invariant", async () => {
  const moments = [
    "after the answer to spans",
    "before the answer to the guard",
    "after the commit of action.started",
    "while starting",
    "as a target has carried out a request",
    "at random",
  ];
  const { violations, counts } = await killRound(1, moments);
  expect(violations).toEqual([]);
  expect([...counts.keys()]).toEqual(expect.arrayContaining(moments.map((moment) => `kills ${moment}`)));
});

test("each fault shows plainly, passes with its cause, and loses nothing; then SIGTERM drains", async () => {
  const rig = new Rig(2, 3, 100);
  onTestFinished(() => rig.close());
  const { traffic, world } = rig;
  const hook = await startWebhook();
  let answer: () => void;
  hook.gate = new Promise((resolve) => (answer = resolve));
  await rig.prepare({ notifications: { gather: "0s", default: { webhook: { ...hook.settings, timeout: "1s" } } } });
  const url = await rig.start();
  const api = apiAt(url);
  const health = async () => (await fetch(`${url}/health`)).json();
  const flows = async (...names) => {
    const before = names.map((name) => world.counts.get(name) ?? 0);
    await eventually(() =>
      expect(names.filter((name, at) => (world.counts.get(name) ?? 0) === before[at])).toEqual([]),
    );
  };
  const isWell = async () => {
    await eventually(async () => expect(await health()).toMatchObject({ status: "ok" }));
    await flows("spans acknowledged", "alerts acknowledged", "decisions of people accepted");
  };

  // A hanging integration holds up no fix.
  const webhook = async () => (await api.get("/integrations")).items.find(({ name }) => name.startsWith("Webhook"));
  traffic.breakNext(false);
  await flows("fixes received by targets");
  await eventually(async () =>
    expect(await webhook()).toMatchObject({ status: "failing", problem: expect.stringMatching(/time/) }),
  );
  answer();
  await eventually(async () => expect(await webhook()).toMatchObject({ status: "ok" }));

  // A dead worker.
  await rig.server.order({ endWorker: true });
  await eventually(() => expect(rig.server.output()).toContain("The worker was ended."));
  await isWell();

  // A full disk: no file of the server's may grow.
  const limitFiles = (bytes) => execFileSync("prlimit", [`--pid=${rig.server.pid}`, `--fsize=${bytes}:`]);
  limitFiles(1);
  const refused = await api.send("POST", "/alerts/alertmanager", messageOf([alertOf({ service: "db" }, Date.now())]));
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
  expect((await refused.json()).error).toMatch(/disk/);
  const span = traces({ service: "web", trace: 1e9, id: 1, start: Date.now(), ms: 1 });
  await expect(traffic.door.sendSpans(span.body)).rejects.toThrow(/^503/);
  await expect(traffic.door.check({ agent: "refunds", ref: "unheard", amount: 1 })).rejects.toThrow(/^503.*disk/);
  await eventually(async () =>
    expect((await health()).causes?.map(({ part }) => part).sort()).toEqual(["state", "telemetry"]),
  );
  expect((await api.get("/incidents")).items).not.toEqual([]);

  // A locked data folder, even while no worker holds the telemetry file.
  const second = launch(rig.folder);
  onTestFinished(async () => void (await second.kill()));
  expect(await second.url).toBeUndefined();
  expect(second.output()).toContain(`${join(rig.folder, "data")} is in use by another Nightdesk`);
  limitFiles("unlimited");
  await isWell();

  // SIGTERM while a target is at work: the server waits for its answer and records it.
  // The full disk may have cost an action its recorded outcome already.
  const unrecorded = async () =>
    JSON.stringify((await traffic.door.snapshot()).incidents).split("Nightdesk stopped before the outcome").length;
  const unrecordedBefore = await unrecorded();
  let ending: Promise<unknown> | undefined;
  rig.onRequest = async (apply) => {
    ending ??= rig.server.kill("SIGTERM");
    await eventually(() => expect(health()).rejects.toThrow());
    apply();
  };
  traffic.breakNext(false);
  await eventually(() => expect(ending).toBeDefined());
  expect(await ending).toBe(0);
  rig.onRequest = async (apply) => apply();
  await rig.start();
  expect(await rig.judge()).toEqual([]);
  expect(await unrecorded()).toBeLessThanOrEqual(unrecordedBefore);

  // It stops cleanly on a full disk too, though it cannot save what the guard has just learned.
  await traffic.door.check({ agent: "newcomer", ref: "last", amount: 1 });
  limitFiles(1);
  expect(await rig.server.kill("SIGTERM")).toBe(0);
});
