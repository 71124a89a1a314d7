import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { constants, gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { readRequests } from "./file.ts";
import { LIMITS } from "./limits.ts";

const folder = mkdtempSync(join(tmpdir(), "nightdesk-file-"));
afterAll(() => rmSync(folder, { recursive: true }));

async function read(bytes) {
  const path = join(folder, "file");
  writeFileSync(path, bytes);
  const result = { text: "", lines: [], torn: false, readBytes: 0 };
  const events = { onRead: (size) => (result.readBytes += size), onTornGzip: () => (result.torn = true) };
  for await (const { line, body } of readRequests(path, events)) {
    result.text += body;
    result.lines.push(line);
  }
  return result;
}

const text = Array.from({ length: 40 }, (_, index) => `{"a":"${randomBytes(index * 300).toString("hex")}"}\n`).join("");
const gzipped = gzipSync(text);

test("gzip that is cut anywhere gives all that can be recovered", async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 2, max: gzipped.length - 1 }), async (length) => {
      const cut = gzipped.subarray(0, length);
      const recoverable = gunzipSync(cut, { finishFlush: constants.Z_SYNC_FLUSH }).toString();
      expect(await read(cut)).toMatchObject({ text: recoverable, torn: true, readBytes: length });
    }),
    { seed: 3, numRuns: 30 },
  );
});

test("gzip files that were joined or padded are read whole", async () => {
  expect(await read(Buffer.concat([gzipped, gzipped, Buffer.alloc(200_000)]))).toMatchObject({
    text: text + text,
    torn: false,
  });
});

test("gzip with a wrong checksum is not taken for torn", async () => {
  await expect(read(gzipped.with(-6, gzipped.at(-6) ^ 1))).rejects.toThrow(/damaged/);
});

test("blank lines and indented requests keep their line numbers", async () => {
  expect((await read('\ufeff\r\n{}\r\n \r\n{\r\n  "a": {\r\n  }\r\n}\r\n{}')).lines).toEqual([2, 4, 8]);
});

test("an endless line is refused by number", async () => {
  const endless = gzipSync(Buffer.concat([Buffer.from("{}\n"), Buffer.alloc(LIMITS.bodyBytes + 1, "{")]), { level: 1 });
  await expect(read(endless)).rejects.toThrow(/line 2: .*64 MiB/);
});
