import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream";
import type { Command } from "commander";
import { expect, onTestFinished, test, vi } from "vitest";
import { TOKEN } from "../../test/support/api.ts";
import { CLI, nightdesk } from "../../test/support/cli.ts";
import { BAD, startPayments } from "../../test/support/payments.ts";
import { INGEST_TOKEN, openStage } from "../../test/support/stage.ts";
import { MINUTE } from "../core/time.ts";
import { EXAMPLES, pathOf } from "./examples.ts";
import { programFor } from "./program.ts";

const PATIENCE = { timeout: 50_000 };

const leavesOf = (command: Command): Command[] =>
  command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command];

/** A network between the command and the server, which the test can break. */
async function relayTo(url: string) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket);
    if (relay.broken) socket.destroy();
    else pipeline(socket, connect(Number(new URL(url).port), "127.0.0.1"), socket, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const relay = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    broken: false,
    cut: () => sockets.map((socket) => socket.destroy()),
  };
  return relay;
}

test("every command loads by its own name, and has examples that it accepts", async () => {
  const all = (await programFor()).commands.length;
  for (const path of leavesOf(await programFor()).map(pathOf)) {
    if (path !== "demo") expect(EXAMPLES[path], path).toBeDefined();
    for (const example of EXAMPLES[path] ?? []) {
      const words = `${path} ${example}`.match(/"[^"]*"|'[^']*'|\S+/g) ?? [];
      const program = await programFor(words[0]);
      const action = vi.fn();
      for (const leaf of leavesOf(program)) leaf.exitOverride().action(action);
      await program.parseAsync(words, { from: "user" });
      expect([action.mock.calls.length, program.commands.length < all], words.join(" ")).toEqual([1, true]);
    }
  }
});

test("a night on call, from the terminal", { timeout: 180_000 }, async () => {
  const payments = await startPayments();
  const stage = await openStage(payments.declared(), [payments]);
  const env = { NIGHTDESK_URL: stage.server.url, NIGHTDESK_TOKEN: TOKEN };
  const say = async (...args: string[]) => {
    const { stdout, stderr } = await nightdesk(args, env);
    return stdout + stderr;
  };
  await stage.pass(8 * MINUTE);
  payments.release(BAD);
  await stage.pass(2 * MINUTE);
  const { id, diagnosis } = await stage.incident();

  const relay = await relayTo(stage.server.url);
  const watcher = spawn(process.execPath, [CLI, "watch", id, "--url", relay.url], { env });
  onTestFinished(() => void watcher.kill());
  const watched = once(watcher, "close");
  let seen = "";
  watcher.stdout.on("data", (chunk) => (seen += chunk));

  expect(await say("freeze", "ON", "two\nlines")).toMatch(/^Frozen.*: two lines\n/);
  expect(await say("status")).toMatch(
    /waiting for you[\s\S]*Frozen[\s\S]*Way back[\s\S]*payments +service +Failing +2.0.0/,
  );
  expect(await say("subjects", "Payments")).toMatch(/\npayments-web +payments +\d/);
  const evidence = await say("evidence", diagnosis.suspects[0].claims.find(({ shift }) => shift).evidence[0]);
  const [, read = "", input = ""] = /nightdesk read (\w+) '(.*)'/.exec(evidence) ?? [];
  for (const text of [evidence, await say("read", read, input)]) expect(text).toMatch(/Error rate +▁+█+ +0% → 100%/);
  expect(await say("read", "logs")).toMatch(/^error: from: expected an ISO 8601 time.*; to: expected/);
  expect(await say("trace", id)).toMatch(/^Trace [0-9a-f]{32}\n.*━/);
  const [window = ""] = /mnt-\w+/.exec(await say("maintenance", "start", "2h", "search")) ?? [];
  expect(await say("maintenance", "list")).toMatch(/active +search/);
  expect(await say("audit", "--limit", "1")).toMatch(/set maintenance of search from [\w ]*\d\d:\d\d:\d\d \S+ to /);
  expect(await say("maintenance", "end", window)).toBe("Ended.\n");
  expect(JSON.parse(await say("audit", "--limit", "1", "--json")).items).toMatchObject([{ type: "maintenance.ended" }]);

  const asPipeline = { ...env, NIGHTDESK_TOKEN: INGEST_TOKEN };
  expect((await nightdesk(["change", "search", "7", "--previous", "6"], asPipeline)).stdout).toMatch(
    /6 → 7.*\nThis matches no subject/,
  );
  expect((await nightdesk(["incidents"], asPipeline)).code).toBe(3);
  expect((await nightdesk(["drill", "nothing"], env)).code).toBe(4);

  await vi.waitUntil(() => seen, PATIENCE);
  relay.cut();
  await say("close", id, "fixed by hand");
  expect(await watched).toEqual([0, null]);
  const { items: events } = await stage.api.get(`/incidents/${id}/events`);
  expect(seen.trimEnd().split("\n")).toHaveLength(events.findIndex(({ type }) => type === "incident.resolved") + 1);

  relay.broken = true;
  const unanswered = await nightdesk(["incidents", "--url", relay.url], env);
  expect(unanswered).toMatchObject({ code: 5, stderr: expect.stringMatching(/^error: Cannot reach .*\n$/) });

  const document = await stage.api.get("/openapi.json");
  const references = new Set(JSON.stringify(document).match(/(?<="\$ref":")[^"]+/g));
  expect([...references].sort()).toEqual(["#/components/schemas/Error", "#/components/schemas/Page"]);
  expect(document.paths["/api/v1/changes"].post).toMatchObject({
    description: expect.stringContaining("ingest token"),
    responses: { 400: {}, 401: {}, 403: {} },
  });
});
