import type { ReactNode } from "react";
import type { Citation, Reason } from "../../../src/agents/reason.ts";

export function Reasons({ reasons }: { reasons: readonly Reason[] }): ReactNode {
  return (
    <ul className="stack">
      {reasons.map(({ check, message, source }) => (
        <li key={check + message}>
          {message}
          {source && <Excerpt source={source} />}
        </li>
      ))}
    </ul>
  );
}

export function Excerpt({ source: { excerpt, start, end } }: { source: Citation }): ReactNode {
  return (
    <pre>
      {excerpt.slice(0, start)}
      <mark>{excerpt.slice(start, end)}</mark>
      {excerpt.slice(end)}
    </pre>
  );
}
