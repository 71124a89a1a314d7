import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Case, type Figure, millisecondsOf } from "./case.ts";
import { CLI, cpuSecondsOf, nightdesk, running, TOKEN } from "./program.ts";

const REPEATS = 5;
const run = promisify(execFile);

/** Node's arguments, and a text that the output holds. */
const COMMANDS: Readonly<Record<string, readonly [readonly string[], string]>> = {
  "Node alone": [["-p", "6 * 7"], "42"],
  "nightdesk --help": [[CLI, "--help"], "Supervise agents"],
  "nightdesk status": [[CLI, "status", "--json"], "{"],
};

export const startUp: Case = {
  measure() {
    const began = performance.now();
    return running(nightdesk(), async (server) => {
      const figures: Figure[] = [
        { label: "The server on an empty folder, wall", value: performance.now() - began, unit: "ms" },
        { label: "The server on an empty folder, CPU", value: 1000 * server.cpuSeconds(), unit: "ms" },
      ];
      const env = { HOME: server.folder, NIGHTDESK_URL: server.url, NIGHTDESK_TOKEN: TOKEN };
      for (const [label, [args, expected]] of Object.entries(COMMANDS)) {
        // Ours includes that of the children that have ended.
        const before = cpuSecondsOf(process.pid);
        const wallMs = await millisecondsOf(async () => {
          for (let done = 0; done < REPEATS; done++) {
            const { stdout } = await run(process.execPath, args, { env });
            if (!stdout.includes(expected)) throw new Error(`${label} printed ${stdout}`);
          }
        });
        figures.push(
          { label: `${label}, wall`, value: wallMs / REPEATS, unit: "ms" },
          { label: `${label}, CPU`, value: (1000 * (cpuSecondsOf(process.pid) - before)) / REPEATS, unit: "ms" },
        );
      }
      return figures;
    });
  },
};

/** Leaves out packages nested in it, which the lock file lists by themselves. */
function bytesIn(folder: string): number {
  return readdirSync(folder, { withFileTypes: true }).reduce((bytes, entry) => {
    if (entry.name === "node_modules") return bytes;
    const path = join(folder, entry.name);
    return bytes + (entry.isDirectory() ? bytesIn(path) : statSync(path).size);
  }, 0);
}

/** What `npm install --omit=dev --omit=peer` would keep of what is installed here. */
export const installSize: Case = {
  async measure() {
    const packages: Record<string, { dev?: boolean; peer?: boolean; optional?: boolean }> = JSON.parse(
      readFileSync("package-lock.json", "utf8"),
    ).packages;
    const needed = Object.entries(packages).filter(
      ([path, { dev, peer, optional }]) => path && !dev && !peer && (!optional || existsSync(path)),
    );
    const megabytes = (folders: readonly string[]): number =>
      folders.reduce((bytes, folder) => bytes + bytesIn(folder), 0) / 1e6;
    return [
      { label: "Nightdesk", value: megabytes(["dist/src", "dist/demo", "dist/console"]), unit: "MB" },
      { label: "Its dependencies", value: megabytes(needed.map(([path]) => path)), unit: "MB" },
      { label: "Their number", value: needed.length, unit: "packages" },
    ];
  },
};
