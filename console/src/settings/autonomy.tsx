import { Scale } from "lucide-react";
import type { ReactNode } from "react";
import { subjectKey } from "../../../src/core/subject.ts";
import type { Power } from "../../../src/reports/display/autonomy.ts";
import { AUTONOMY, describePace } from "../../../src/reports/display/autonomy.ts";
import { useAutonomy } from "../api/queries.ts";
import { Badge, SubjectName } from "../ui/badges.tsx";
import { Card, Loaded } from "../ui/layout.tsx";
import { type Column, Records } from "../ui/records.tsx";

const COLUMNS: readonly Column<Power>[] = [
  { name: "Action", kind: "title", cell: ({ action }) => <strong>{action}</strong> },
  { name: "On", cell: (power) => <SubjectName of={power} /> },
  { name: "Mode", cell: ({ mode }) => <Badge {...AUTONOMY[mode]} dot /> },
  { name: "Set by", cell: ({ by }) => (by ? <code>{by}</code> : <span className="muted">the default</span>) },
  { name: "Limits", kind: "wide", cell: ({ limits }) => limits },
];

export function AutonomyCard(): ReactNode {
  return (
    <Card title="Autonomy" icon={Scale} aside="Set in the configuration">
      <Loaded query={useAutonomy()}>
        {(view) => (
          <>
            <Records items={view.items} columns={COLUMNS} keyOf={(power) => power.action + subjectKey(power)} />
            <p className="small muted">{describePace(view)}</p>
          </>
        )}
      </Loaded>
    </Card>
  );
}
