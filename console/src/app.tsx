import { Bot, ChartColumn, Compass, Inbox, LayoutDashboard, Settings, Siren } from "lucide-react";
import type { ReactNode } from "react";
import { Link, Route, Switch } from "wouter";
import { AgentPage } from "./agents/agent-page.tsx";
import { AgentsPage } from "./agents/agents-page.tsx";
import { RunPage } from "./agents/run-page.tsx";
import { token } from "./api/client.ts";
import { useOpenIncidents, usePendingApprovals } from "./api/queries.ts";
import { InboxPage } from "./approvals/inbox-page.tsx";
import { IncidentPage } from "./incidents/incident-page.tsx";
import { ListPage } from "./incidents/list-page.tsx";
import { InsightsPage } from "./insights/insights-page.tsx";
import { TelemetryPage } from "./insights/telemetry-page.tsx";
import { OverviewPage } from "./overview/overview-page.tsx";
import { SettingsPage } from "./settings/settings-page.tsx";
import { type Destination, Shell } from "./shell/shell.tsx";
import { SignIn } from "./shell/sign-in.tsx";
import { TerminalPage } from "./shell/terminal-page.tsx";
import { Empty, PageHeader } from "./ui/layout.tsx";
import { useStore } from "./ui/store.ts";

export function App(): ReactNode {
  const credential = useStore(token);
  return credential ? <Pages key={credential} /> : <SignIn />;
}

function Pages(): ReactNode {
  const destinations: Destination[] = [
    { href: "/", label: "Overview", icon: LayoutDashboard },
    { href: "/incidents", label: "Incidents", icon: Siren, count: useOpenIncidents().data?.length },
    { href: "/approvals", label: "Approvals", icon: Inbox, count: usePendingApprovals().data?.length },
    { href: "/agents", label: "Agents", icon: Bot },
    { href: "/insights", label: "Insights", icon: ChartColumn },
    { href: "/settings", label: "Settings", icon: Settings },
  ];
  return (
    <Shell destinations={destinations}>
      <Switch>
        <Route path="/" component={OverviewPage} />
        <Route path="/incidents" component={ListPage} />
        <Route path="/incidents/:id">{({ id }) => <IncidentPage key={id} id={id} />}</Route>
        <Route path="/approvals" component={InboxPage} />
        <Route path="/agents" component={AgentsPage} />
        <Route path="/agents/agent" component={AgentPage} />
        <Route path="/agents/run" component={RunPage} />
        <Route path="/insights" component={InsightsPage} />
        <Route path="/insights/telemetry" component={TelemetryPage} />
        <Route path="/settings" component={SettingsPage} />
        <Route path="/terminal" component={TerminalPage} />
        <Route>
          <PageHeader title="No such page" />
          <Empty icon={Compass} title="Nothing lives at this address">
            <Link href="/">Go to the overview</Link>
          </Empty>
        </Route>
      </Switch>
    </Shell>
  );
}
