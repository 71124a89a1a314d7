import type { ReactNode } from "react";
import { formatNumber } from "../../../src/core/format.ts";
import { subjectKey } from "../../../src/core/subject.ts";
import type { ProbeResult } from "../../../src/investigate/probes.ts";
import type { Label } from "../../../src/reports/display/labels.ts";
import type { Change, Edge, LogLine } from "../../../src/sources/source.ts";
import { Badge, SubjectName } from "../ui/badges.tsx";
import { Table } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";

/** By OpenTelemetry's severity numbers. */
function levelOf(severity: number): Label {
  if (severity >= 17) return { text: "Error", tone: "bad" };
  return severity >= 13 ? { text: "Warning", tone: "warn" } : { text: "Info", tone: "neutral" };
}

export function LogLines({ lines }: { lines: readonly LogLine[] }): ReactNode {
  return (
    <ol className="log">
      {[...lines.entries()].map(([position, line]) => (
        <li key={position}>
          <span className="row small muted">
            <Time at={line.time} /> <Badge {...levelOf(line.severity)} /> {line.subject}
          </span>
          <code>{line.body}</code>
        </li>
      ))}
    </ol>
  );
}

export function Changes({ changes }: { changes: readonly Change[] }): ReactNode {
  return (
    <Table columns={["When", "Subject", "Change"]}>
      {changes.map((change) => (
        <tr key={`${change.time} ${change.kind} ${subjectKey(change)}`}>
          <td>
            <Time at={change.time} />
          </td>
          <td>
            <SubjectName of={change} />
          </td>
          <td>
            <Badge text={change.kind} tone="neutral" />{" "}
            <code>{[change.previousVersion, change.version].filter(Boolean).join(" → ")}</code> {change.description}
          </td>
        </tr>
      ))}
    </Table>
  );
}

export function Edges({ edges }: { edges: readonly Edge[] }): ReactNode {
  return (
    <Table columns={["Caller", "Callee", "Calls", "Errors"]}>
      {edges.map(({ caller, callee, calls, errors }) => (
        <tr key={subjectKey(caller) + subjectKey(callee)}>
          <td>{caller.subject}</td>
          <td>{callee.subject}</td>
          <td className="figure">{formatNumber(calls)}</td>
          <td className="figure">{formatNumber(errors)}</td>
        </tr>
      ))}
    </Table>
  );
}

export function ProbeAnswer({ result }: { result: ProbeResult }): ReactNode {
  return (
    <>
      <p className="row">
        <SubjectName of={result} /> <Badge text={`Answered ${result.status}`} tone={result.ok ? "neutral" : "bad"} />
      </p>
      <pre>{typeof result.body === "string" ? result.body : JSON.stringify(result.body, null, 2)}</pre>
    </>
  );
}
