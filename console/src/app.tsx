import { Compass, Inbox, LayoutDashboard, Siren } from "lucide-react";
import type { ReactNode } from "react";
import { Link, Route, Switch } from "wouter";
import { token } from "./api/client.ts";
import { useOpenIncidents, usePendingApprovals } from "./api/queries.ts";
import { InboxPage } from "./approvals/inbox-page.tsx";
import { IncidentPage } from "./incidents/incident-page.tsx";
import { ListPage } from "./incidents/list-page.tsx";
import { OverviewPage } from "./overview/overview-page.tsx";
import { type Destination, Shell } from "./shell/shell.tsx";
import { SignIn } from "./shell/sign-in.tsx";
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
  ];
  return (
    <Shell destinations={destinations}>
      <Switch>
        <Route path="/" component={OverviewPage} />
        <Route path="/incidents" component={ListPage} />
        <Route path="/incidents/:id">{({ id }) => <IncidentPage key={id} id={id} />}</Route>
        <Route path="/approvals" component={InboxPage} />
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
