import { execFile } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { formatNumber } from "../../src/core/format.ts";
import { MINUTE, SECOND } from "../../src/core/time.ts";
import { generateOutage, type OutageOptions } from "../outages/generate.ts";
import type { Case, Figure } from "./case.ts";
import { moved } from "./history.ts";
import { CLI } from "./program.ts";

/** `diagnose` and `replay` on one file: copies of a healthy stretch, and then one that ends in an outage. */

interface Shape extends Omit<OutageOptions, "seed"> {
  readonly minutes: number;
  readonly stretches: number;
}

const SHAPES = {
  "1 MB": { minutes: 10, faultMinutes: 6, spansPerMinute: 180, signals: ["traces"], stretches: 1 },
  "10 MB": { minutes: 30, spansPerMinute: 300, stretches: 1 },
  "100 MB": { minutes: 30, spansPerMinute: 300, stretches: 10 },
  "1 GB": { minutes: 30, spansPerMinute: 300, stretches: 100 },
} satisfies Record<string, Shape>;

/** Makes the command say at its end what its threads have used. */
const METER = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

/** Gives the outage's cause. */
function writeRecording(file: string, { stretches, ...shape }: Shape): string | undefined {
  const system = { seed: 7, ...shape };
  const faulty = generateOutage({ ...system, faults: ["exceptions"] });
  const calm = stretches > 1 ? `${[...generateOutage(system).lines].join("\n")}\n` : "";
  for (let back = stretches - 1; back > 0; back--)
    appendFileSync(file, moved(calm, -back * shape.minutes * MINUTE, back));
  appendFileSync(file, `${[...faulty.lines].join("\n")}\n`);
  return faulty.truth[0]?.subject;
}

/** The subjects that each command's lines of JSON blame. */
const BLAMED = {
  diagnose: (output: string): string[] => [JSON.parse(output).suspects[0]?.subject],
  replay: (output: string): string[] => output.match(/.+/g)?.map((line) => JSON.parse(line).subject) ?? [],
};

async function figuresOf(shape: Shape): Promise<Figure[]> {
  const folder = mkdtempSync(join(tmpdir(), "nightdesk-bench-"));
  try {
    const file = join(folder, "recording.jsonl");
    const cause = writeRecording(file, shape);
    const figures: Figure[] = [];
    for (const [command, blamed] of Object.entries(BLAMED)) {
      const start = performance.now();
      const args = ["--import", METER, CLI, command, file, "--json"];
      const { stdout, stderr } = await promisify(execFile)(process.execPath, args, {
        cwd: folder,
        env: {},
        maxBuffer: 2 ** 28,
      });
      const wall = (performance.now() - start) / SECOND;
      if (blamed(stdout).at(-1) !== cause) throw new Error(`${command} named ${blamed(stdout)}, not ${cause}.`);
      const use: NodeJS.ResourceUsage = JSON.parse(stderr.slice(stderr.lastIndexOf("{")));
      const label = `${command}, ${formatNumber(statSync(file).size / 1e6)} MB`;
      figures.push(
        { label, value: (use.userCPUTime + use.systemCPUTime) / 1e6, unit: "CPU-seconds" },
        { label, value: wall, unit: "seconds" },
        { label, value: (use.maxRSS * 1024) / 1e6, unit: "MB of peak memory" },
      );
    }
    return figures;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function caseOf(...sizes: (keyof typeof SHAPES)[]): Case {
  return {
    async measure() {
      const figures: Figure[] = [];
      for (const size of sizes) figures.push(...(await figuresOf(SHAPES[size])));
      return figures;
    },
  };
}

export const FILE_CASES = { files: caseOf("1 MB", "10 MB", "100 MB"), gigabyte: caseOf("1 GB") };
