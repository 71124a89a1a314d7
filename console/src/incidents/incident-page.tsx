import { lazy, type ReactNode, Suspense } from "react";
import { Redirect } from "wouter";
import type { Incident } from "../../../src/incidents/incident.ts";
import { statusOf } from "../../../src/reports/display/labels.ts";
import { useIncident } from "../api/queries.ts";
import { EvidenceDrawer } from "../evidence/evidence-drawer.tsx";
import { Badge } from "../ui/badges.tsx";
import { Loaded, useTitle } from "../ui/layout.tsx";
import { incidentHref } from "../ui/url.ts";
import { Contained } from "./contained.tsx";
import { Controls } from "./controls.tsx";
import { Feed } from "./feed.tsx";
import { Alternatives, Cause, claimsOf, Impact } from "./findings.tsx";
import { HealthCharts, useHealth } from "./health-charts.tsx";
import { marksOf } from "./history.ts";
import { Particulars, Severity } from "./incident-rows.tsx";
import { NextStep } from "./next-step.tsx";
import { SelfChecks } from "./self-checks.tsx";
import { SimilarIncidents } from "./similar.tsx";
import { Questions, Reported } from "./steering.tsx";

const Postmortem = lazy(() => import("./postmortem.tsx"));

export function IncidentPage({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useIncident(id)}>
      {(incident) =>
        incident.mergedInto ? (
          <Redirect to={incidentHref(incident.mergedInto)} replace />
        ) : (
          <WarRoom incident={incident} />
        )
      }
    </Loaded>
  );
}

/** In the order in which a phone shows it: what is broken, why, the decision, and then the proof. */
function WarRoom({ incident }: { incident: Incident }): ReactNode {
  const { diagnosis, resolvedAt } = incident;
  const health = useHealth(incident);
  const marks = marksOf(incident, health.data?.changes ?? []);
  const onlyAgents = incident.containment.agents.length > 0 && !health.error && !health.data?.requests.length;
  useTitle(incident.title);
  return (
    <div className="war-room">
      <div className="row status">
        <Severity incident={incident} />
        <span role="status" aria-label="Phase">
          <Badge {...statusOf(incident)} dot />
        </span>
      </div>
      <header className="answer">
        <h1>{incident.title}</h1>
        <p className="lead">{diagnosis?.summary ?? incident.signals[0]?.summary}</p>
        <Impact incident={incident} />
        <Reported incident={incident} />
        <Particulars incident={incident}>{incident.id}</Particulars>
      </header>
      <NextStep incident={incident} />
      {!resolvedAt && <Controls incident={incident} />}
      <div className="panels">
        <Cause incident={incident} />
        <Contained containment={incident.containment} />
      </div>
      {!onlyAgents && <HealthCharts incident={incident} health={health} marks={marks} />}
      <div className={onlyAgents ? "panels whole" : "panels"}>
        <Feed incident={incident} />
      </div>
      <div className="whole stack">
        <Alternatives incident={incident} />
        <SelfChecks id={incident.id} />
        <SimilarIncidents id={incident.id} />
        <Questions incident={incident} />
        <Suspense>{resolvedAt && <Postmortem id={incident.id} />}</Suspense>
      </div>
      <EvidenceDrawer claims={claimsOf(incident)} marks={marks} />
    </div>
  );
}
