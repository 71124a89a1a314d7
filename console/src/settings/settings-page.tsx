import { Plug, ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { IntegrationView } from "../../../src/connections/connection.ts";
import type { AuditEntry } from "../../../src/reports/audit.ts";
import type { Label } from "../../../src/reports/display/labels.ts";
import type { Page } from "../../../src/server/views.ts";
import { timeColumn } from "../agents/calls.tsx";
import { JOURNAL } from "../api/cache.ts";
import { useIntegrations, usePages } from "../api/queries.ts";
import { Badge } from "../ui/badges.tsx";
import { Search, Segments } from "../ui/controls.tsx";
import { Card, Loaded, PageHeader } from "../ui/layout.tsx";
import { type Column, Paged, Records } from "../ui/records.tsx";
import { inLocalTime, Time } from "../ui/time.tsx";
import { incidentHref, useUrlState } from "../ui/url.ts";
import { AutonomyCard } from "./autonomy.tsx";
import { FreezeCard } from "./freeze.tsx";
import { Maintenance } from "./maintenance.tsx";

const STATUS: Record<IntegrationView["status"], Label> = {
  ok: { text: "Answering", tone: "good" },
  failing: { text: "Failing", tone: "bad" },
  untried: { text: "Not used yet", tone: "neutral" },
};

const INTEGRATION_COLUMNS: readonly Column<IntegrationView>[] = [
  { name: "Name", kind: "title", cell: ({ name }) => <strong>{name}</strong> },
  { name: "Role", cell: ({ role }) => <span className="muted">{role}</span> },
  { name: "State", cell: ({ status }) => <Badge {...STATUS[status]} dot /> },
  { name: "Since", cell: ({ since }) => since && <Time at={since} /> },
  { name: "Problem", kind: "wide", cell: ({ problem }) => problem },
];

const AUDIT_COLUMNS: readonly Column<AuditEntry>[] = [
  timeColumn(({ at }) => at),
  { name: "Who", kind: "title", cell: ({ actor }) => <strong>{actor}</strong> },
  {
    name: "What",
    kind: "wide",
    cell: ({ actor, text, stream }) => (
      <>
        {inLocalTime(text.startsWith(`${actor} `) ? text.slice(actor.length + 1) : text)}{" "}
        {stream.startsWith("inc") && (
          <Link className="small" href={incidentHref(stream)}>
            Incident
          </Link>
        )}
      </>
    ),
  },
];

const SCOPES = { "": "Decisions and actions", true: "Everything" };

export function SettingsPage(): ReactNode {
  return (
    <>
      <PageHeader title="Audit and settings" />
      <div className="tiles">
        <FreezeCard />
        <Maintenance />
      </div>
      <AutonomyCard />
      <Card title="Integrations" icon={Plug} aside="How each last answered">
        <Loaded query={useIntegrations()}>
          {(items) =>
            items.length > 0 ? (
              <Records items={items} columns={INTEGRATION_COLUMNS} keyOf={({ name, role }) => name + role} />
            ) : (
              <p className="muted">
                No source, target or notifier is configured. <code>nightdesk init</code> writes a configuration with an
                example of each.
              </p>
            )
          }
        </Loaded>
      </Card>
      <Audit />
    </>
  );
}

function Audit(): ReactNode {
  const [actor, setActor] = useUrlState("actor");
  const [all, setAll] = useUrlState("all");
  return (
    <Card title="Audit log" icon={ScrollText} aside="Newest first">
      <search className="filters">
        <Search label="An actor's exact name" value={actor} onChange={setActor} />
        <Segments label="Scope" options={SCOPES} value={all} onChange={setAll} />
      </search>
      <Paged list={usePages<Page<AuditEntry>>(JOURNAL, "/audit", { actor, all })} more="Show older entries">
        {(entries) =>
          entries.length > 0 ? (
            <Records items={entries} columns={AUDIT_COLUMNS} keyOf={({ position }) => String(position)} />
          ) : (
            <p className="muted">Nothing is recorded{actor && ` for ${actor}`}.</p>
          )
        }
      </Paged>
    </Card>
  );
}
