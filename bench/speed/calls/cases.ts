import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { findProgram } from "../../../test/support/programs.ts";
import { type Case, type Figure, millisecondsOf } from "../case.ts";
import { callsInLedger } from "../guard.ts";
import { CLI, cpuSecondsOf, nightdesk, type Program, running, TOKEN } from "../program.ts";
import { callAt, PLANTED, REQUEST, type ScriptedCall } from "./script.ts";

/** What the guard adds to a tool call: its check and its report, as the mean over a run. */

const RESULTS = { "200 B": 200, "10 kB": 10_000 };
const [USUAL, TENFOLD] = [20, 200];

const near = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const inSource = (path: string): string => near(`../../../../${path}`);

/** A program that answers each line with a line. */
interface Talker {
  ask(message: object): Promise<string>;
  cpuSeconds(): number;
}

async function talking<Result>(
  server: Program,
  [command = "", ...args]: readonly string[],
  work: (talker: Talker) => Promise<Result>,
): Promise<Result> {
  const env = { NIGHTDESK_URL: server.url, NIGHTDESK_AGENT_TOKEN: TOKEN, PYTHONPATH: inSource("clients/python") };
  const child = spawn(command, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  const [lines, closed] = [createInterface(child.stdout)[Symbol.asyncIterator](), once(child, "close")];
  const ask = async (message: object): Promise<string> => {
    child.stdin.write(`${JSON.stringify(message)}\n`);
    const { done, value } = await lines.next();
    if (done) throw new Error(`${command} stopped.`);
    return value;
  };
  try {
    return await work({ ask, cpuSeconds: () => cpuSecondsOf(child.pid) });
  } finally {
    child.stdin.end();
    await closed;
  }
}

/** Makes the calls as one run, and says how many of them ran. */
type Perform = (calls: readonly ScriptedCall[]) => Promise<number>;

interface Size {
  readonly label: string;
  readonly calls: readonly ScriptedCall[];
  readonly characters: number;
}

function sizes(): Size[] {
  return Object.entries(RESULTS).flatMap(([name, characters]) =>
    [USUAL, TENFOLD].map((steps) => ({
      label: `${steps} steps of ${name}`,
      calls: Array.from({ length: steps }, (_, step) => callAt(step, characters)),
      characters,
    })),
  );
}

async function timed(server: Program, client: Talker, perform: Perform, size: Size, runs: number): Promise<Figure[]> {
  const { label, calls } = size;
  const count = runs * calls.length;
  const [recorded, clientBefore, serverBefore] = [
    await callsInLedger(server),
    client.cpuSeconds(),
    server.cpuSeconds(),
  ];
  const wallMs = await millisecondsOf(async () => {
    for (let run = 0; run < runs; run++)
      if ((await perform(calls)) !== calls.length) throw new Error(`A good call was stopped, in ${label}.`);
  });
  const spent = {
    wall: wallMs,
    "client's CPU": 1000 * (client.cpuSeconds() - clientBefore),
    "server's CPU": 1000 * (server.cpuSeconds() - serverBefore),
  };
  if ((await callsInLedger(server)) !== recorded + count) throw new Error(`Calls are missing, in ${label}.`);
  return Object.entries(spent).map(([what, ms]) => ({
    label: `${label}, ${what}`,
    value: ms / count,
    unit: "ms a call",
  }));
}

const guarding = nightdesk({ agents: [{ name: "support" }], guard: { holdExpiry: "1s" } });

function confirmStopped(ran: number, before: number): void {
  if (ran !== before) throw new Error("The call that a result had planted was not the one to be stopped.");
}

function throughLibrary(command: () => string[], framework: boolean): Case {
  const measure = (server: Program): Promise<Figure[]> =>
    talking(server, command(), async (agent) => {
      const perform: Perform = async (calls) => Number(await agent.ask({ request: REQUEST, calls, framework }));
      const warming = Array.from({ length: TENFOLD }, (_, step) => callAt(step, RESULTS["200 B"]));
      confirmStopped(await perform([...warming, PLANTED]), warming.length);
      const figures: Figure[] = [];
      for (const size of sizes())
        figures.push(...(await timed(server, agent, perform, size, TENFOLD / size.calls.length)));
      return figures;
    });
  return { measure: () => running(guarding, measure) };
}

/** On stdio a process is one run, so each size gets a new gateway, which has not warmed up. */
async function throughGateway(server: Program): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const size of sizes()) {
    const tools = [process.execPath, near("tools.js"), `${size.characters}`];
    await talking(server, [process.execPath, CLI, "gateway", "--agent", "support", "--", ...tools], async (gateway) => {
      const perform: Perform = async (calls) => {
        for (const [id, { tool: name, args }] of calls.entries()) {
          const request = { jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: args } };
          const { result } = JSON.parse(await gateway.ask(request));
          if (!result || result.isError) return id;
        }
        return calls.length;
      };
      await gateway.ask({ jsonrpc: "2.0", id: "ready", method: "ping" });
      figures.push(...(await timed(server, gateway, perform, size, 1)));
      confirmStopped(await perform([PLANTED]), 0);
    });
  }
  return figures;
}

const sdk = (): string[] => [process.execPath, near("agent.js")];
const python = (): string[] => [
  findProgram("nightdesk-python", "python-client"),
  inSource("bench/speed/calls/agent.py"),
];

export const CALL_CASES: Readonly<Record<string, Case>> = {
  sdk: throughLibrary(sdk, false),
  "sdk-framework": throughLibrary(sdk, true),
  python: throughLibrary(python, false),
  "python-framework": throughLibrary(python, true),
  gateway: { measure: () => running(guarding, throughGateway) },
};
