import "./insights.css";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { withQuery } from "../api/client.ts";
import { Segments } from "../ui/controls.tsx";
import { PageHeader } from "../ui/layout.tsx";
import { useUrlState } from "../ui/url.ts";

const VIEWS = { "/insights": "Outcomes", "/insights/telemetry": "Own telemetry" };

export function InsightsHeader({ period }: { period: ReactNode }): ReactNode {
  const [path, navigate] = useLocation();
  const [over] = useUrlState("over");
  return (
    <PageHeader title="Insights">
      <div className="row">
        <Segments label="View" options={VIEWS} value={path} onChange={(view) => navigate(withQuery(view, { over }))} />
        {period}
      </div>
    </PageHeader>
  );
}
