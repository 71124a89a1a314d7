import { clamp } from "../../core/statistics.ts";
import { MINUTE } from "../../core/time.ts";
import type { Scene } from "../scene.ts";
import type { Finding } from "./finding.ts";

/** A metric that moves for this share of the trouble has kept up with it. */
const THROUGHOUT = 0.6;
/** A finding as strong as this shows how long the trouble lasts. */
const SURE = 0.5;
/** What a brief move counts for at least, if it begins with the trouble: the fault may have been as brief. */
const PROMPT = { withinMs: MINUTE, counts: 0.5 };

/** Among hundreds of metrics, some always have a burst. A cause lasts about as long as the trouble does. */
export function withoutBursts(findings: readonly Finding[], { sampleMs, stepMs, onset }: Scene): Finding[] {
  const lengthOf = ({ moved }: Finding): number =>
    moved ? moved.during.to - moved.during.from - stepMs + sampleMs : 0;
  const troubleMs = findings.reduce((most, one) => Math.max(most, lengthOf(one) * Math.min(1, one.strength / SURE)), 0);
  return findings.map((finding) => {
    const { moved, suggests, strength } = finding;
    // A restart is brief, whatever it leads to.
    if (moved?.plot.series.family !== "metrics" || suggests === "outage") return finding;
    const least = moved.during.from <= onset + PROMPT.withinMs ? PROMPT.counts : 0;
    return { ...finding, strength: strength * clamp(lengthOf(finding) / (THROUGHOUT * troubleMs), least, 1) };
  });
}
