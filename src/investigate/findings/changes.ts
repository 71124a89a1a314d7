import { formatDuration } from "../../core/format.ts";
import { MINUTE } from "../../core/time.ts";
import type { Change } from "../../sources/source.ts";
import type { Scene } from "../scene.ts";
import type { Finding } from "./finding.ts";

/** An onset is known to within this many steps. */
const ONSET_SLACK_STEPS = 2;
/** A change that was followed by this many healthy steps is half as suspect. */
const HALF_LIFE_STEPS = 5;
const LONGEST_HALF_LIFE = 10 * MINUTE;

/** Releases and configuration changes shortly before the trouble. */
export function changes(scene: Scene): Finding[] {
  const { onset, periods, stepMs, sampleMs } = scene;
  const latest = onset + ONSET_SLACK_STEPS * Math.max(stepMs, sampleMs);
  const halfLife = Math.min(HALF_LIFE_STEPS * Math.max(stepMs, sampleMs), LONGEST_HALF_LIFE);
  // What came before the baseline belongs to an earlier outage, and what came after the onset is a response.
  return scene.survey.changes
    .filter(({ kind, time }) => kind !== "event" && time >= periods.baseline.from + stepMs && time <= latest)
    .map((change) => {
      const lead = Math.max(0, onset - change.time);
      const when = lead < stepMs ? "as the trouble began" : `${formatDuration(lead)} before the trouble began`;
      return {
        kind: "change",
        subject: change,
        strength: 0.5 ** (Math.max(0, lead - stepMs) / halfLife),
        text: `${describeChange(change)} ${when}.`,
        suggests: "bad-release",
        sample: { of: "change", change },
      };
    });
}

function describeChange({ subject, kind, version, previousVersion }: Change): string {
  if (kind === "config") return `The configuration of ${subject} changed`;
  if (!version) return `${subject} was deployed`;
  return `${subject} went ${previousVersion ? `from version ${previousVersion} to` : "to version"} ${version}`;
}
