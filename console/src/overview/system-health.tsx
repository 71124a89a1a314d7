import { Network } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { describeSubject, subjectKey } from "../../../src/core/subject.ts";
import type { IncidentSummary } from "../../../src/incidents/incident.ts";
import { HEALTH } from "../../../src/reports/display/labels.ts";
import { formatValue } from "../../../src/reports/display/lines.ts";
import type { SubjectView } from "../../../src/server/views.ts";
import { useEdges } from "../api/queries.ts";
import { Badge, SubjectName } from "../ui/badges.tsx";
import { Card, Failure, Table } from "../ui/layout.tsx";
import { useStore } from "../ui/store.ts";
import { Elapsed } from "../ui/time.tsx";
import { useUrlState } from "../ui/url.ts";
import { chooseVisible, keyOf, MAP_LIMIT, NARROW_LIMIT, worstFirst } from "./map-layout.ts";
import { narrow, SubjectMap, subjectHref } from "./subject-map.tsx";

interface SystemHealthProps {
  readonly subjects: readonly SubjectView[];
  readonly incidents: readonly IncidentSummary[];
}

export function SystemHealth({ subjects, incidents }: SystemHealthProps): ReactNode {
  const edges = useEdges();
  const [chosen] = useUrlState("subject");
  const [filter, setFilter] = useUrlState("filter");
  const suspects = incidents.filter(({ phase }) => phase !== "investigating").map(subjectKey);
  const limit = useStore(narrow) ? NARROW_LIMIT : MAP_LIMIT;
  const visible = chooseVisible(subjects, edges.data ?? [], chosen, { suspects, limit });
  const matches = worstFirst(subjects).filter((subject) =>
    describeSubject({ ...subject, subject: subject.name })
      .toLowerCase()
      .includes(filter.trim().toLowerCase()),
  );
  return (
    <Card title="Services and agents" icon={Network} aside="Arrows point from caller to callee">
      <Failure error={edges.data ? null : edges.error} />
      <SubjectMap subjects={subjects} visible={visible} chosen={chosen} suspects={suspects} />
      {(subjects.length > MAP_LIMIT || filter) && (
        <div className="spread">
          <p className="small muted">
            The map shows {visible.keys.length} of {subjects.length}, trouble first. Pick a name to see its neighbours.
          </p>
          <input
            type="search"
            aria-label="Filter by name"
            placeholder="Filter by name"
            value={filter}
            onChange={(event) => setFilter(event.target.value)}
          />
        </div>
      )}
      <div className="subject-table">
        <Table columns={["Name", "Health", "Errors", "p95", "Requests", "Version"]}>
          {matches.map((subject) => (
            <SubjectRow key={keyOf(subject)} subject={subject} chosen={keyOf(subject) === chosen} />
          ))}
        </Table>
      </div>
    </Card>
  );
}

function SubjectRow({ subject, chosen }: { subject: SubjectView; chosen: boolean }): ReactNode {
  const { name, health, traffic, version, lastSeenAt } = subject;
  return (
    <tr aria-current={chosen}>
      <td>
        <Link href={subjectHref(subject)}>
          <SubjectName of={{ ...subject, subject: name }} />
        </Link>
      </td>
      <td>
        <Badge {...HEALTH[health]} dot />{" "}
        {health === "stale" && (
          <span className="small muted">
            seen <Elapsed from={lastSeenAt} /> ago
          </span>
        )}
      </td>
      <td className="figure">{traffic ? formatValue(traffic.errorRate, "ratio") : "–"}</td>
      <td className="figure">{traffic ? formatValue(traffic.p95Ms, "ms") : "–"}</td>
      <td className="figure">{traffic ? formatValue(traffic.perSecond, "/s") : "–"}</td>
      <td className="muted">{version || "–"}</td>
    </tr>
  );
}
