import { useMutation } from "@tanstack/react-query";
import { BookOpen, Download } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import type { SubjectRef } from "../../../src/core/subject.ts";
import type { LedgerPage } from "../../../src/server/views.ts";
import { FIXED, TELEMETRY } from "../api/cache.ts";
import { download, withQuery } from "../api/client.ts";
import { usePages } from "../api/queries.ts";
import { Button, Search, Select } from "../ui/controls.tsx";
import { Card, Failure, Working } from "../ui/layout.tsx";
import { Paged } from "../ui/records.tsx";
import { Time, TimeField } from "../ui/time.tsx";
import { useUrlState } from "../ui/url.ts";
import { Calls, OUTCOME } from "./calls.tsx";

const OUTCOMES = {
  "": "Any outcome",
  ...Object.fromEntries(Object.entries(OUTCOME).map(([outcome, { text }]) => [outcome, text])),
};
const DECISIONS = { "": "Any decision", allow: "Allow", hold: "Hold", deny: "Deny" };

/** Of one agent, or of all. */
export function Ledger({ agent }: { agent?: SubjectRef }): ReactNode {
  const [search, setSearch] = useUrlState("search");
  const [outcome, setOutcome] = useUrlState("outcome");
  const [decision, setDecision] = useUrlState("decision");
  const [from, setFrom] = useUrlState("from");
  const [to, setTo] = useUrlState("to");
  // An empty environment is one of its own, and must not match the agent's namesakes in others.
  const place = agent && { agent: agent.subject, environment: agent.environment, namespace: agent.namespace };
  const scope = place ? `?${new URLSearchParams(place)}` : "";
  const filter = { search, outcome, decision, from, to };
  // These scan the ledger, which is too much to do again for each tick.
  const scans = Boolean(search || outcome || decision);
  const list = usePages<LedgerPage>(scans ? FIXED : TELEMETRY, `/ledger${scope}`, filter);
  const saving = useMutation({ mutationFn: () => download(withQuery(`/ledger.csv${scope}`, filter), "ledger.csv") });

  // The server stops a long search now and then. Going on keeps "no calls" true.
  const last = list.data?.pages.at(-1);
  const searchedBackTo = list.isError ? undefined : last?.searchedBackTo;
  const { fetchNextPage } = list;
  const unfinished = last?.items.length === 0 ? searchedBackTo && last.nextCursor : undefined;
  useEffect(() => {
    if (unfinished) void fetchNextPage();
  }, [unfinished, fetchNextPage]);

  const save = (
    <Button icon={Download} disabled={saving.isPending} onClick={() => saving.mutate()}>
      {saving.isPending ? "Exporting…" : "Export CSV"}
    </Button>
  );
  return (
    <Card title="Ledger" icon={BookOpen} aside={save}>
      <search className="filters">
        <Search label="Search calls" value={search} onChange={setSearch} />
        <Select label="Outcome" options={OUTCOMES} value={outcome} onChange={setOutcome} />
        <Select label="The guard's decision" options={DECISIONS} value={decision} onChange={setDecision} />
        <TimeField label="From" value={from} onChange={setFrom} />
        <TimeField label="To" value={to} onChange={setTo} />
      </search>
      <Failure error={saving.error} />
      <Paged list={list} more={searchedBackTo ? "Search further back" : "Show older calls"}>
        {(entries) => (
          <>
            {entries.length > 0 && <Calls entries={entries} />}
            {entries.length === 0 && !list.hasNextPage && (
              <p className="muted">{scans || from || to ? "No call matches." : "No calls yet."}</p>
            )}
            {unfinished && <Working>Searching…</Working>}
            {searchedBackTo && (
              <p className="small muted">
                Searched back to <Time at={searchedBackTo} />.
              </p>
            )}
          </>
        )}
      </Paged>
    </Card>
  );
}
