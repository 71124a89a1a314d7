import { formatPercent } from "../../core/format.ts";
import { subjectKey } from "../../core/subject.ts";
import { HOUR } from "../../core/time.ts";
import { absenceRule } from "../rules/absence.ts";
import { risesBy, shareRule } from "../rules/share.ts";
import type { Target } from "../signal.ts";
import { combine, samplesOf, type Watch } from "./watch.ts";

/** Low by itself: if the subject served requests, their loss is a signal of its own. */
export function presenceWatch({ series }: Target): Watch {
  const key = subjectKey(series);
  return {
    kind: "silence",
    rule: absenceRule(HOUR),
    samples: (frame) => samplesOf(frame.alive(), (_, time) => Number(frame.heard(key).has(time))),
    severity: () => "low",
    summary: () => `${series.subject} has stopped sending telemetry, while other subjects still send theirs.`,
  };
}

const MORE_ERROR_LINES = 0.05;

/** Counted across templates, because the telling errors are those that have no history. */
export function errorLogWatch({ series }: Target, bucketMs: number): Watch {
  const key = subjectKey(series);
  return {
    kind: "behaviour",
    rule: shareRule(risesBy(MORE_ERROR_LINES), bucketMs),
    samples: (frame) =>
      combine(
        (frame.bySubject.get(key) ?? [])
          .filter(({ family }) => family === "logs")
          .flatMap(({ times, detail, values }) =>
            samplesOf(
              times,
              () => Number(detail === "error"),
              (index) => values.count[index],
            ),
          ),
      ),
    severity: () => "low",
    summary: (share, { normal }) =>
      `${formatPercent(share)} of the log lines of ${series.subject} are errors, against ${formatPercent(normal)} normally.`,
  };
}
