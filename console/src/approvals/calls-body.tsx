import type { ReactNode } from "react";
import type { CallsRequest } from "../../../src/agents/containment/containment.ts";
import { describeCall } from "../../../src/agents/containment/sentences.ts";
import { Time } from "../ui/time.tsx";

/** The calls that a person has left out of an approval. */
export interface Selection {
  readonly except: readonly string[];
  onChange(except: readonly string[]): void;
}

export function CallsBody({ request, selection }: { request: CallsRequest; selection: Selection }): ReactNode {
  const { except, onChange } = selection;
  return (
    <>
      <h3 className="headline">{request.title}</h3>
      <p className="small muted">A call that you untick is left to stand.</p>
      <ul className="calls divided">
        {request.calls.map((call) => (
          <li key={call.id}>
            <label>
              <input
                type="checkbox"
                checked={!except.includes(call.id)}
                onChange={({ target }) =>
                  onChange(target.checked ? except.filter((id) => id !== call.id) : [...except, call.id])
                }
              />
              <span>
                <code>{describeCall(call)}</code>
                <span className="small muted">
                  <Time at={call.at} />
                  {request.kind === "undo" && ` · Undo: ${call.undo?.preview}`}
                </span>
                {call.caution && (
                  <strong className="small toned" data-tone="warn">
                    {call.caution}
                  </strong>
                )}
              </span>
            </label>
          </li>
        ))}
      </ul>
    </>
  );
}
