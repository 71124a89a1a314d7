import type { Exposure } from "../../agents/containment/exposure.ts";
import type { IncidentSummary } from "../../incidents/incident.ts";
import type { Figures } from "../figures.ts";

/** Every field is plain text. Only a renderer makes markup. */
export interface Line {
  readonly label?: string;
  readonly text?: string;
  /** A call or a query, exactly. */
  readonly code?: string;
  /** Labels of lines in the Evidence section, such as "E1". */
  readonly cites?: readonly string[];
}

export type Block =
  | ({ readonly kind: "paragraph" } & Line)
  | { readonly kind: "list"; readonly items: readonly Line[] }
  | { readonly kind: "table"; readonly header: readonly string[]; readonly rows: readonly (readonly string[])[] };

export interface Section {
  readonly title: string;
  /** The model that wrote it. Missing where it is computed. */
  readonly author?: string;
  readonly blocks: readonly Block[];
}

export interface Postmortem {
  readonly title: string;
  readonly incident: IncidentSummary;
  readonly figures: Figures;
  readonly exposure: Exposure;
  readonly overview: readonly Line[];
  readonly sections: readonly Section[];
}

/** A line's parts in order, each as the renderer writes it. */
export function joinLine(line: Line, write: Record<"label" | "text" | "code", (value: string) => string>): string {
  const parts = (["label", "text", "code"] as const).flatMap((part) => {
    const value = line[part];
    return value ? write[part](part === "label" && (line.text || line.code) ? `${value}:` : value) : [];
  });
  return [...parts, ...(line.cites?.length ? [`(${line.cites.join(", ")})`] : [])].join(" ");
}
