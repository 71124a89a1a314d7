import { entryOf } from "../../core/maps.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { Change } from "../source.ts";
import type { Row } from "./client.ts";

/** Client libraries publish a version as `NAME_build_info`, and OpenTelemetry as `target_info`. */
export const VERSION_METRICS = '__name__=~"(.+_)?build_info|target_info",__name__!="go_build_info"';
export const VERSION_LABELS = ["version", "service_version"];

/** A version that appears is a change, dated at the step in which it did. During a rollout the old one is still there. */
export function changesIn(rows: readonly (Row & { readonly about: SubjectRef })[], stepMs: number): Change[] {
  const histories = new Map<string, { about: SubjectRef; running: Map<number, Set<string>> }>();
  for (const { about, labels, points } of rows) {
    const version = labels.version ?? labels.service_version;
    if (!version) continue;
    const key = subjectKey(about) + labels.__name__;
    const { running } = entryOf(histories, key, () => ({ about, running: new Map() }));
    for (const [time] of points) entryOf(running, time, () => new Set<string>()).add(version);
  }
  const changes: Change[] = [];
  for (const { about, running } of histories.values()) {
    let before = new Set<string>();
    for (const [end, versions] of [...running].sort(([a], [b]) => a - b)) {
      const previousVersion = [...before].at(-1);
      for (const version of versions) {
        if (previousVersion === undefined || before.has(version)) continue;
        changes.push({ ...about, kind: "version", time: end - stepMs, version, previousVersion, description: "" });
      }
      before = versions;
    }
  }
  return changes.sort((a, b) => a.time - b.time);
}
