import { ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { SelfCheck } from "../../../src/investigate/self-check/verdict.ts";
import { isRoutine } from "../../../src/reports/timeline.ts";
import type { TimelineEntry } from "../../../src/server/views.ts";
import { useTimeline } from "../api/queries.ts";
import { Badge } from "../ui/badges.tsx";
import { Card } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";
import { ownTraceHref } from "../ui/url.ts";

interface Verdict {
  readonly entry: TimelineEntry;
  readonly of: string;
  readonly check: SelfCheck;
}

/** A routine second look is left out, unless it changed the verdict. */
function verdictsIn(entries: readonly TimelineEntry[]): Verdict[] {
  let computed: SelfCheck | undefined;
  return entries.flatMap((entry): Verdict | [] => {
    if (entry.type === "self-check.finished")
      return { entry, of: `The model's attempt ${entry.attempt ?? 1}`, check: entry.check };
    if (entry.type !== "investigation.finished" || entry.trigger === "review") return [];
    const check = entry.diagnosis.selfCheck;
    const isNews = check?.verdict !== computed?.verdict || !isRoutine(entry, entries);
    computed = check;
    return check && isNews ? { entry, of: "The computed diagnosis", check } : [];
  });
}

export function SelfChecks({ id }: { id: string }): ReactNode {
  const entries = useTimeline(id).data ?? [];
  const verdicts = verdictsIn(entries);
  if (verdicts.length === 0) return null;
  return (
    <Card title="Self-check" icon={ShieldCheck} aside={<Link href={ownTraceHref(id)}>Nightdesk's own trace</Link>}>
      <ol className="verdicts">
        {verdicts.map(({ entry, of, check }) => {
          const passed = check.verdict === "pass";
          const readBack = entries.find((one) => one.type === "self-check.read-back" && one.of === entry.seq);
          return (
            <li key={entry.seq}>
              <details open={!passed}>
                <summary>
                  <Badge text={passed ? "Passed" : "Failed"} tone={passed ? "good" : "bad"} /> <strong>{of}</strong>{" "}
                  <Time at={entry.at} />
                </summary>
                <ul className="conditions">
                  {check.conditions.map(({ name, passed, reason }) => (
                    <li key={name} data-tone={passed ? "good" : "bad"}>
                      <span className="toned">{passed ? "Met" : "Not met"}</span> {reason}
                    </li>
                  ))}
                </ul>
                {readBack && <p className="small muted">{readBack.text}</p>}
              </details>
            </li>
          );
        })}
      </ol>
    </Card>
  );
}
