import { type UseMutationResult, type UseQueryResult, useMutation, useQuery } from "@tanstack/react-query";
import type { InboxApproval } from "../../../src/approvals/approval.ts";
import type { Incident, IncidentSummary } from "../../../src/incidents/incident.ts";
import type { Evidence, Outcome } from "../../../src/investigate/evidence.ts";
import type { ReadInput, ReadName, ReadResult } from "../../../src/investigate/reads.ts";
import type { FeedEntry } from "../../../src/reports/feed.ts";
import type { DrillView, SessionView, Similar, SubjectView, TimelineEntry } from "../../../src/server/views.ts";
import type { Edge } from "../../../src/sources/source.ts";
import { useStore } from "../ui/store.ts";
import { FIXED, JOURNAL, refreshJournal, TELEMETRY } from "./cache.ts";
import { call, get, getAll, post, route } from "./client.ts";
import { connection } from "./stream.ts";

function useFixed<Result>(path: string, load: (path: string) => Promise<Result>): UseQueryResult<Result> {
  return useQuery({ queryKey: [FIXED, path], queryFn: () => load(path), staleTime: Number.POSITIVE_INFINITY });
}

function useJournal<Result>(path: string, load: (path: string) => Promise<Result>): UseQueryResult<Result> {
  return useQuery({ queryKey: [JOURNAL, path], queryFn: () => load(path) });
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
  readonly body: object;
}

/** Stays pending until the page shows the effect. A refusal refreshes too, as it often means that the page was behind. */
export function useCommand(): UseMutationResult<Response, Error, Command> {
  return useMutation({
    mutationFn: ({ path, body }: Command) => call(path, { method: "POST", body }),
    onSettled: refreshJournal,
  });
}
