import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { toProtobuf } from "../../test/support/otlp-protobuf.ts";
import { span, TIME_MS, traces } from "../../test/support/otlp-requests.ts";
import { openRecording } from "./recording.ts";

const folder = mkdtempSync(join(tmpdir(), "nightdesk-recording-"));
afterAll(() => rmSync(folder, { recursive: true }));

function save(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const NAMES = ["a", "b", "c"];
const requests = NAMES.map((name) => traces([span({ spanId: name.repeat(16) })], { "service.name": name }));
const [a, b, c] = requests.map((request) => JSON.stringify(request));
const clean = `${a}\n${b}\n${c}\n`;

async function load(files, options = {}) {
  const warnings = [];
  const store = await openRecording(files, { ...options, onWarning: (message) => warnings.push(message) });
  try {
    const window = { from: TIME_MS - 60_000, to: TIME_MS + 60_000 };
    const { items } = await store.spans({ ...window, order: "oldest", limit: 10 });
    return { subjects: items.map((item) => item.subject).sort(), warnings, edges: (await store.edges(window)).items };
  } finally {
    await store.close();
  }
}

test.each([
  ["gzip under any name", gzipSync(clean)],
  ["a byte-order mark, CRLF, blank lines and no last newline", `\ufeff${a}\r\n\r\n${b}\r\n  \r\n${c}`],
  ["indented JSON", requests.map((request) => JSON.stringify(request, null, 2)).join("\n")],
])("reads %s", async (_, content) => {
  expect(await load([save("whole", content)])).toMatchObject({ subjects: NAMES, warnings: [] });
});

test("reads several files, counts overlap once, and reports progress to the end", async () => {
  let last = {};
  const files = [save("one", `${a}\n${b}\n`), save("none", ""), save("two", gzipSync(`${b}\n${c}\n`))];
  const loaded = await load(files, { onProgress: (progress) => (last = progress) });
  expect(loaded).toMatchObject({ subjects: NAMES, warnings: [`${files[1]} is empty.`] });
  expect(last).toMatchObject({ file: files[2], readBytes: last.totalBytes });
});

test.each([
  ["a torn last line", `${a}\n${b}\n${c.slice(0, -9)}`, /line 3: the last line is cut short/],
  ["a torn gzip tail", gzipSync(`${a}\n${b}\n`).subarray(0, -4), /gzip data ends early/],
  ["a bad record", `${a}\n${JSON.stringify(traces([span({ spanId: "" })]))}\n${b}`, /1 bad record, first on line 2/],
])("warns of %s and uses the rest", async (_, content, warning) => {
  expect(await load([save("torn", content)])).toMatchObject({
    subjects: ["a", "b"],
    warnings: [expect.stringMatching(warning)],
  });
});

test.each([
  ["the first bad line", `${a}\n\n${b.slice(0, 50)}\noops\n${c}\n`, /bad, line 3: Not valid OTLP\/JSON/],
  ["a whole last line that is wrong", `${a}\n{"resourceSpans": 1}`, /line 2: .*must be a list/],
  ["other JSON", '{"edges": []}', /line 1: .*no "resourceSpans"/],
  ["protobuf", toProtobuf("traces", requests[0]), /format: json/],
  ["zstd", Buffer.from("28b52ffd0458", "hex"), /zstd/],
  ["an empty file", "\n", /no spans, metrics or logs in .*bad/],
])("refuses %s", async (_, content, message) => {
  await expect(load([save("bad", content)])).rejects.toMatchObject({
    kind: "invalid",
    message: expect.stringMatching(message),
  });
});

test("refuses a missing file and a folder", async () => {
  await expect(load([join(folder, "gone")])).rejects.toThrow(/gone does not exist/);
  await expect(load([folder])).rejects.toThrow(/is a folder/);
});

test("adds a topology's edges, and warns of names with no telemetry", async () => {
  const topology = save("topology.json", '\ufeff{"edges": [["a", "b"], ["a", "typo"]]}');
  expect(await load([save("clean", clean)], { topology })).toMatchObject({
    edges: [{ caller: { subject: "a" }, callee: { subject: "b" }, calls: 0 }],
    warnings: [expect.stringContaining("typo")],
  });
});
