import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished, test } from "vitest";
import { logs, traces } from "../../../test/support/otlp.ts";
import { at, countOf, dataFolder, openStore } from "../../../test/support/otlp-store.ts";

const span = (trace, more = {}) => ({ service: "orders", trace, id: 1, start: at(trace % 300), ms: 5, ...more });
const toolCall = (trace) => span(trace, { attributes: { "gen_ai.tool.name": "refund" } });
const line = (index) => ({ service: "orders", time: at(index), body: "placed" });

/** Stores the payloads on its input, several at a time, and prints the number of each once it is acknowledged. */
const WRITER = `
  import { createInterface } from "node:readline";
  import { openTelemetryStore } from "#dist/src/telemetry/duckdb/open.js";
  const store = await openTelemetryStore({ directory: process.argv[1], clock: () => ${at(600)} });
  let sent = 0;
  for await (const text of createInterface(process.stdin)) {
    const number = sent++;
    const stored = store.ingest({ encoding: "json", body: Buffer.from(text) }).then(() => console.log(number));
    if (number % 3 === 0) await Promise.all([stored, store.edges({ from: 0, to: Infinity })]);
  }`;

test("what was acknowledged survives kill -9, and resending everything counts it once", async () => {
  const directory = await dataFolder();
  const payloads = Array.from({ length: 60 }, (_, index) =>
    index % 2 ? logs(line(index)) : traces(toolCall(index + 1)),
  );
  const writer = spawn(process.execPath, ["--input-type=module", "-e", WRITER, directory], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void writer.kill("SIGKILL"));
  const exited = once(writer, "exit");
  const send = (some) => writer.stdin.write(some.map(({ body }) => `${Buffer.from(body)}\n`).join(""));
  send(payloads.slice(0, 1));
  let acknowledged = 0;
  for await (const _ of createInterface(writer.stdout)) {
    if (++acknowledged === 20) writer.kill("SIGKILL");
    if (acknowledged > 1) continue;
    await expect(openStore({ directory })).rejects.toThrow("in use by another Nightdesk");
    send(payloads.slice(1));
  }
  await exited;

  const store = await openStore({ directory });
  const counts = async () => [await countOf(store, "requests", "orders"), await countOf(store, "logs", "orders")];
  expect(acknowledged).toBeGreaterThanOrEqual(20);
  expect((await counts()).reduce((a, b) => a + b)).toBeGreaterThanOrEqual(acknowledged);
  await Promise.all(payloads.map((payload) => store.ingest(payload)));
  expect(await counts()).toEqual([30, 30]);
  expect(await store.agentSpans(0, 100)).toHaveLength(30);
});

test("a worker that dies is replaced, and what it was given is refused as busy", async () => {
  const started = once(process, "worker");
  const directory = await dataFolder();
  const store = await openStore({ directory });
  const [worker] = await started;
  await store.ingest(traces(span(1)));
  await expect(openStore({ directory })).rejects.toThrow("already in use");

  void worker.terminate();
  await expect(store.ingest(traces(span(2)))).rejects.toMatchObject({ kind: "busy" });
  await Promise.all([store.ingest(traces(span(2))), store.ingest(traces(span(3)))]);
  expect(await countOf(store, "requests", "orders")).toBe(3);
});

test("a folder copied at any moment gives each whole commit once, whatever follows it in the log", async () => {
  const directory = await dataFolder();
  const store = await openStore({ directory });
  const log = "telemetry.duckdb.redo";
  const linesAfterCrash = async (logged) => {
    const copy = await dataFolder();
    await cp(directory, copy, { recursive: true });
    await writeFile(join(copy, log), logged);
    return countOf(await openStore({ directory: copy }), "logs", "orders");
  };
  await store.ingest(logs(...Array.from({ length: 3000 }, () => line(1))));
  await store.ingest(logs(line(2)));
  const whole = await readFile(join(directory, log));
  expect(await linesAfterCrash(Buffer.concat([whole, Buffer.alloc(4096)]))).toBe(3001);
  expect(await linesAfterCrash(whole.subarray(0, -1))).toBe(3000);
  // A read moves the rows into DuckDB. The crash comes before the log is emptied.
  expect(await countOf(store, "logs", "orders")).toBe(3001);
  expect(await linesAfterCrash(whole)).toBe(3001);
});

test("agent spans are read once each, in the order of storing, across a restart", async () => {
  const directory = await dataFolder();
  const before = await openStore({ directory });
  await before.ingest(traces(toolCall(9), span(2), toolCall(1)));
  const [first, second] = await before.agentSpans(0, 10);
  expect(first).toMatchObject({ start: at(9), authenticated: true, agentAttributes: { "gen_ai.tool.name": "refund" } });
  await before.close();

  const after = await openStore({ directory });
  await after.ingest({ ...traces(toolCall(1), toolCall(3)), authenticated: false });
  expect(await after.agentSpans(first.position, 1)).toEqual([second]);
  expect(await after.agentSpans(second.position, 10)).toMatchObject([{ start: at(3), authenticated: false }]);
});

test("a store with other buckets, of a newer format or of no format is refused and left as it was", async () => {
  const directory = await dataFolder();
  const file = join(directory, "telemetry.duckdb");
  async function expectRefusal(options, message) {
    const bytes = await readFile(file);
    await expect(openStore({ directory, ...options })).rejects.toThrow(message);
    expect((await readFile(file)).equals(bytes)).toBe(true);
  }
  await (await openStore({ directory })).close();
  await expectRefusal({ bucketMs: 5000 }, "has buckets of 30");

  const instance = await DuckDBInstance.create(file);
  const connection = await instance.connect();
  await connection.run("UPDATE settings SET value = value + 1 WHERE name = 'format'; DROP TABLE spans");
  connection.closeSync();
  instance.closeSync();
  await expectRefusal({}, "written by a newer Nightdesk");

  await writeFile(file, "not a database".repeat(1000));
  await expectRefusal({}, "Cannot open");
});
