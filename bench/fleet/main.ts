import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Command, Option } from "commander";
import { z } from "zod";
import { median, quantile, sum } from "../../src/core/statistics.ts";
import { SECOND, toMs } from "../../src/core/time.ts";
import type { ReplayedIncident } from "../../src/replay/result.ts";
import { type Episode, repeat } from "./episode.ts";
import { recordingOf } from "./recording.ts";
import { SHOP } from "./shop.ts";
import { STRANGERS } from "./strangers.ts";
import { type Outcome, supervise, superviseByThresholds } from "./supervise.ts";

const CLI = fileURLToPath(new URL("../../src/cli/main.js", import.meta.url));
/** An OpenTelemetry SDK exports every five seconds by default. */
const EXPORT_MS = 5 * SECOND;

const MODES: Readonly<Record<string, (episode: Episode) => Outcome>> = {
  observed: (episode) => supervise(episode, { lagMs: EXPORT_MS }),
  guarded: (episode) => supervise(episode, { guarded: true }),
  fixed: superviseByThresholds,
};

const FLEETS = {
  shop: { generator: SHOP, modes: Object.keys(MODES) },
  strangers: { generator: STRANGERS, modes: ["observed"] },
};

function figures(outcomes: readonly Outcome[]): Record<string, number | string> {
  const delays = outcomes.flatMap(({ detectMs }) => (detectMs === undefined ? [] : detectMs / SECOND));
  const total = (of: (outcome: Outcome) => number): number => sum(outcomes.map(of));
  const mean = (of: (outcome: Outcome) => number): number => Math.round(total(of) / outcomes.length);
  return {
    caught: delays.length,
    false: total(({ falseAlarms }) => Number(falseAlarms.length > 0)),
    "median s": Math.round(median(delays)),
    "p95 s": Math.round(quantile(delays, 0.95)),
    "bad calls": median(outcomes.map(({ bad }) => bad)),
    "with lag": median(outcomes.map(({ badWithLag }) => badWithLag)),
    "$ held": mean(({ prevented }) => prevented),
    "$ recovered": mean(({ recovered }) => recovered),
    "$ lost": mean(({ lost }) => lost),
    "good held": `${((100 * total(({ innocent }) => innocent.held)) / total(({ innocent }) => innocent.of)).toFixed(2)}%`,
    "good accused": total(({ innocent }) => innocent.accused),
  };
}

/** The whole path, from a recording to named incidents, through the command line. */
async function replay(episode: Episode): Promise<ReplayedIncident[]> {
  const directory = await mkdtemp(join(tmpdir(), "nightdesk-fleet-"));
  try {
    const file = join(directory, "fleet.otlp.jsonl.gz");
    await writeFile(file, recordingOf(episode));
    const { stdout } = await promisify(execFile)(process.execPath, [CLI, "replay", file, "--json"], {
      maxBuffer: 2 ** 30,
    });
    return stdout.split("\n").flatMap((line) => (line.startsWith('{"type":"incident"') ? JSON.parse(line) : []));
  } finally {
    await rm(directory, { recursive: true });
  }
}

async function replayFigures(scenario: string, episodes: readonly (() => Episode)[]): Promise<Record<string, number>> {
  const row = { episodes: episodes.length, named: 0, false: 0, pages: 0 };
  for (const [index, generate] of episodes.entries()) {
    const episode = generate();
    const { onset = Number.POSITIVE_INFINITY, cause } = episode.fault ?? {};
    const incidents = await replay(episode);
    const due = incidents.filter(({ openedAt }) => toMs(openedAt) >= onset);
    row.named += Number(cause !== undefined && due[0]?.subject === cause);
    row.false += Number(incidents.length > due.length);
    row.pages += due.length;
    if (incidents.length === (cause ? 1 : 0) && due[0]?.subject === cause) continue;
    for (const { title, signals } of incidents)
      console.log(`${scenario} #${index + 1}: ${title} (${signals[0]?.summary})`);
  }
  return row;
}

const count = z.coerce.number().int().min(0);
const flags = z
  .object({
    fleet: z.enum(["shop", "strangers"]),
    seed: count,
    episodes: count,
    replays: count,
    only: z.array(z.string()).optional(),
  })
  .parse(
    new Command("fleet")
      .addOption(new Option("--fleet <name>", "which generator").choices(Object.keys(FLEETS)).default("shop"))
      .option("--seed <number>", "the first episode's seed", "1")
      .option("--episodes <number>", "episodes of each scenario", "30")
      .option("--replays <number>", "how many of them also go through `nightdesk replay`", "3")
      .option("--only <scenarios...>", "only these scenarios")
      .parse()
      .opts(),
  );

const { generator, modes } = FLEETS[flags.fleet];
const judged: Record<string, object> = {};
const replayed: Record<string, object> = {};
for (const scenario of flags.only ?? [...generator.scenarios, "healthy"]) {
  const episodes = (length: number): (() => Episode)[] =>
    repeat(length, (index) => () => generator.generate(scenario, flags.seed + index));
  const results = episodes(flags.episodes).map((generate) => {
    const episode = generate();
    return new Map(modes.map((mode) => [mode, MODES[mode]?.(episode)]));
  });
  for (const mode of flags.episodes > 0 ? modes : []) {
    const outcomes = results.flatMap((byMode) => byMode.get(mode) ?? []);
    judged[`${scenario}, ${mode}`] = figures(outcomes);
    for (const [
      index,
      {
        falseAlarms: [alarm],
      },
    ] of outcomes.entries()) {
      if (alarm && mode !== "fixed") console.log(`${scenario} #${index + 1}, ${mode}: false alarm. ${alarm}`);
    }
  }
  if (flags.replays > 0) replayed[scenario] = await replayFigures(scenario, episodes(flags.replays));
}
for (const table of [judged, replayed]) if (Object.keys(table).length > 0) console.table(table);
