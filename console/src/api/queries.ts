import {
  type InfiniteData,
  keepPreviousData,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import type { InboxApproval } from "../../../src/approvals/approval.ts";
import type { IntegrationView } from "../../../src/connections/connection.ts";
import { MINUTE, SECOND } from "../../../src/core/time.ts";
import type { HealthView } from "../../../src/health/alarm.ts";
import type { Incident, IncidentSummary } from "../../../src/incidents/incident.ts";
import type { Evidence, Outcome } from "../../../src/investigate/evidence.ts";
import type { ReadInput, ReadName, ReadResult } from "../../../src/investigate/reads.ts";
import type { OwnSpan } from "../../../src/observe/records.ts";
import type { Freeze } from "../../../src/policy/freeze.ts";
import type { WindowView } from "../../../src/policy/maintenance.ts";
import type { AutonomyView } from "../../../src/reports/display/autonomy.ts";
import type { FeedEntry } from "../../../src/reports/feed.ts";
import type {
  AgentView,
  DrillView,
  Insights,
  Page,
  RunView,
  SessionView,
  Similar,
  SubjectView,
  TimelineEntry,
} from "../../../src/server/views.ts";
import type { Edge } from "../../../src/sources/source.ts";
import { useStore } from "../ui/store.ts";
import { FIXED, JOURNAL, refreshJournal, TELEMETRY } from "./cache.ts";
import { call, get, getAll, post, type Query, route } from "./client.ts";
import { connection } from "./stream.ts";

const PAGE_SIZE = "50";
const POLL_MS = 10 * SECOND;

function useFixed<Result>(path: string, load: (path: string) => Promise<Result>): UseQueryResult<Result> {
  return useQuery({ queryKey: [FIXED, path], queryFn: () => load(path), staleTime: Number.POSITIVE_INFINITY });
}

function useJournal<Result>(path: string, load: (path: string) => Promise<Result>): UseQueryResult<Result> {
  return useQuery({ queryKey: [JOURNAL, path], queryFn: () => load(path) });
}

/** For what changes both with the journal and with no event at all, as agents' calls do. */
function usePolled<Result>(path: string, load: (path: string) => Promise<Result>): UseQueryResult<Result> {
  return useQuery({ queryKey: [JOURNAL, path], queryFn: () => load(path), refetchInterval: POLL_MS });
}

export type Pages<One> = UseInfiniteQueryResult<InfiniteData<One>>;

/** A list that is read a page at a time. */
export function usePages<One extends Page<unknown>>(staleWith: string, path: string, query: Query): Pages<One> {
  return useInfiniteQuery({
    queryKey: [staleWith, path, query],
    queryFn: ({ pageParam: cursor }) => get<One>(path, { ...query, limit: PAGE_SIZE, cursor }),
    initialPageParam: "",
    getNextPageParam: (page) => page.nextCursor,
    // Coming back to a list would otherwise refetch every page that was ever opened.
    gcTime: 0,
  });
}

export function useAgents(over: string): UseQueryResult<AgentView[]> {
  return useQuery({
    queryKey: [JOURNAL, "/agents", over],
    queryFn: () => getAll<AgentView>("/agents", { over }),
    refetchInterval: POLL_MS,
    placeholderData: keepPreviousData,
  });
}

export function useShadowForAll(): UseQueryResult<{ on: boolean }> {
  return useJournal("/guard/shadow", get<{ on: boolean }>);
}

export function useRun(id: string): UseQueryResult<RunView> {
  return usePolled(route`/runs/${id}`, get<RunView>);
}

/** It reads every incident of the period, which is too much to do for each event. */
export function useInsights(over: string): UseQueryResult<Insights> {
  return useQuery({
    queryKey: [FIXED, "/insights", over],
    queryFn: () => get<Insights>("/insights", { over }),
    refetchInterval: MINUTE,
  });
}

export interface OwnTrace {
  readonly traceId: string;
  readonly items: readonly OwnSpan[];
}

export function useOwnTrace(id: string): UseQueryResult<OwnTrace> {
  return useJournal(route`/incidents/${id}/trace`, get<OwnTrace>);
}

export function useAutonomy(): UseQueryResult<AutonomyView> {
  return useJournal("/autonomy", get<AutonomyView>);
}

export function useOwnHealth(): UseQueryResult<HealthView> {
  return usePolled("/health", get<HealthView>);
}

export function useFreeze(): UseQueryResult<Freeze> {
  return useJournal("/freeze", get<Freeze>);
}

export function useMaintenance(): UseQueryResult<WindowView[]> {
  return usePolled("/maintenance", getAll<WindowView>);
}

export function useIntegrations(): UseQueryResult<IntegrationView[]> {
  return useQuery({ queryKey: [TELEMETRY, "/integrations"], queryFn: () => getAll<IntegrationView>("/integrations") });
}

export function useSession(): UseQueryResult<SessionView> {
  return useFixed("/session", get<SessionView>);
}

export function useDrills(): UseQueryResult<DrillView[]> {
  return useQuery({ queryKey: [TELEMETRY, "/drills"], queryFn: () => getAll<DrillView>("/drills") });
}

export function useEvidence(ids: readonly string[]): UseQueryResult<Evidence[]> {
  return useFixed(`/evidence/${ids}`, () => Promise.all(ids.map((id) => get<Evidence>(route`/evidence/${id}`))));
}

export function useOpenIncidents(): UseQueryResult<IncidentSummary[]> {
  return useJournal("/incidents", (path) => getAll<IncidentSummary>(path, { status: "open" }));
}

export function usePendingApprovals(): UseQueryResult<InboxApproval[]> {
  return useJournal("/approvals", (path) => getAll<InboxApproval>(path, { status: "pending" }));
}

export function useApprovalQuestion(id: string): UseQueryResult<FeedEntry> {
  return useFixed(route`/approvals/${id}/question`, get<FeedEntry>);
}

export function useSimilar(id: string): UseQueryResult<Similar> {
  return useJournal(route`/incidents/${id}/similar`, get<Similar>);
}

export function useIncident(id: string): UseQueryResult<Incident> {
  return useJournal(route`/incidents/${id}`, get<Incident>);
}

export function useTimeline(id: string): UseQueryResult<TimelineEntry[]> {
  return useJournal(route`/incidents/${id}/events`, getAll<TimelineEntry>);
}

export function usePostmortem(id: string): UseQueryResult<string> {
  return useJournal(route`/incidents/${id}/postmortem`, async (path) => (await call(path)).text());
}

/** With no connection, the last known health is old news, so every subject reads as stale. */
export function useSubjects(): UseQueryResult<SubjectView[]> {
  const lost = useStore(connection) === "lost";
  return useQuery({
    queryKey: [TELEMETRY, "/subjects"],
    queryFn: () => getAll<SubjectView>("/subjects"),
    select: lost ? asStale : undefined,
  });
}

function asStale(subjects: SubjectView[]): SubjectView[] {
  return subjects.map((subject) => ({ ...subject, health: "stale", traffic: null }));
}

export function useEdges(): UseQueryResult<Edge[]> {
  return useQuery({ queryKey: [TELEMETRY, "/edges"], queryFn: () => getAll<Edge>("/edges") });
}

/** Throws when the query fails, so that a failure is never drawn as an empty chart. */
export async function read<Name extends ReadName>(name: Name, input: ReadInput<Name>): Promise<ReadResult<Name>> {
  const outcome = await post<Outcome<ReadResult<Name>>>(route`/reads/${name}`, input);
  if (outcome.kind === "failed") throw new Error(`The query failed: ${outcome.reason}`);
  return outcome.result;
}

export interface Command {
  readonly path: string;
  readonly method?: "DELETE";
  readonly body?: object;
}

/** Stays pending until the page shows the effect. A refusal refreshes too, as it often means that the page was behind. */
export function useCommand(): UseMutationResult<Response, Error, Command> {
  return useMutation({
    mutationFn: ({ path, method, body }: Command) => call(path, { method: method ?? "POST", body }),
    onSettled: refreshJournal,
  });
}
