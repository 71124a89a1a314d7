import { describeDecisions, type ReplayedDecision, replayDecisions } from "../agents/replay.ts";
import { findConfig, fingerprintOf } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { plural } from "../core/format.ts";
import type { Window } from "../core/time.ts";
import { compareIncidents } from "../replay/compare.ts";
import { replayIncidents } from "../replay/replay.ts";
import type { ReplayedIncident } from "../replay/result.ts";
import type { AgentSpan, TelemetryStore } from "../telemetry/store.ts";
import { print, printJson } from "./output.ts";
import { statusLine } from "./progress.ts";
import { loadRecording } from "./recording.ts";
import { changesText, incidentsText, progressText } from "./replay-text.ts";

export interface FileReplayOptions {
  readonly baseline?: string;
  readonly topology?: string;
  readonly config?: string;
  readonly json?: boolean;
}

interface Outcome {
  readonly window: Window;
  readonly incidents: readonly ReplayedIncident[];
  readonly decisions: readonly ReplayedDecision[];
}

export async function replayFiles(files: readonly string[], options: FileReplayOptions): Promise<void> {
  const config = await findConfig(options.config);
  const present = options.config === undefined ? config : await findConfig(undefined);
  const configs = fingerprintOf(present) === fingerprintOf(config) ? [config] : [config, present];
  const [tried, before = tried] = await replayUnder(configs, files, options);
  if (!tried || !before) return;
  const changes = compareIncidents(before.incidents, tried.incidents);
  if (options.json) {
    for (const line of [...tried.incidents, ...tried.decisions, ...changes]) printJson(line);
    return;
  }
  const overturned = tried.decisions.filter(({ decision }, index) => decision !== before.decisions[index]?.decision);
  const sections = [
    incidentsText(tried.incidents, tried.window),
    describeDecisions(tried.decisions),
    options.config !== undefined && changesText(changes, options.config),
    overturned.length > 0 && `It changes the ruling on ${plural(overturned.length, "tool call")}.`,
  ];
  print(sections.filter(Boolean).join("\n\n"));
}

/** The files are read once, since they may be pipes, in buckets that every one of the settings can merge. */
async function replayUnder(
  configs: readonly Config[],
  files: readonly string[],
  { baseline, topology }: FileReplayOptions,
): Promise<Outcome[]> {
  const bucketMs = configs.map(({ detection }) => detection.bucket).reduce(greatestDivisor);
  const status = statusLine();
  const stores: TelemetryStore[] = [];
  try {
    if (baseline !== undefined) stores.push(await loadRecording([baseline], { bucketMs }));
    const [known] = stores;
    const source = await loadRecording(files, { topology, bucketMs });
    stores.push(source);
    const { first, last } = await extentOf(source);
    const window = { from: first, to: last + 1 };
    const prelude = known && { source: known, last: (await extentOf(known)).last };
    const [spans, knownSpans] = [await agentSpansOf(source), known && (await agentSpansOf(known))];
    const outcomes: Outcome[] = [];
    for (const config of configs) {
      const onProgress = (share: number): void => status.show(progressText((outcomes.length + share) / configs.length));
      const incidents = await replayIncidents({ source, config, window, prelude, knownSpans, onProgress });
      outcomes.push({ window, incidents, decisions: [...replayDecisions(spans, knownSpans, config.agents)] });
    }
    return outcomes;
  } finally {
    status.clear();
    await Promise.all(stores.map((store) => store.close()));
  }
}

function greatestDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestDivisor(b, a % b);
}

async function extentOf(store: TelemetryStore): Promise<{ first: number; last: number }> {
  return (await store.extent()) ?? { first: 0, last: 0 };
}

const SPAN_PAGE = 1000;

async function agentSpansOf(store: TelemetryStore): Promise<AgentSpan[]> {
  const spans: AgentSpan[] = [];
  for (;;) {
    const page = await store.agentSpans(spans.at(-1)?.position ?? 0, SPAN_PAGE);
    if (page.length === 0) return spans;
    spans.push(...page);
  }
}
