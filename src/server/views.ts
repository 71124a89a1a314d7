/** The shapes that the API adds to the domain's own, shared with the console and the CLI. */

import type { Role } from "../access/roles.ts";

export type { SessionEntry, SignedIn } from "../access/sessions.ts";
export type { NamedToken } from "../access/tokens.ts";
export type { LedgerEntry } from "../agents/ledger/entry.ts";
export type { LedgerPage } from "../agents/ledger/search.ts";
export type { AgentView, RunView } from "../agents/views.ts";
export type { Page } from "../core/page.ts";
export type { Similar } from "../incidents/past/similar.ts";
export type { Opened } from "../incidents/reported/report.ts";
export type { Freeze } from "../policy/freeze.ts";
export type { WindowView } from "../policy/maintenance.ts";
export type { AuditEntry } from "../reports/audit.ts";
export type { Insights } from "../reports/insights.ts";
export type { Recommendation } from "../reports/recommendations/recommendation.ts";
export type { SubjectView, Traffic } from "../reports/subjects.ts";
export type { TimelineEntry } from "../reports/timeline.ts";

export interface ErrorBody {
  readonly error: string;
}

export interface SessionView {
  readonly actor: string;
  readonly role: Role;
  readonly teams: readonly string[];
  readonly expiresAt?: string;
  readonly version: string;
}

export interface SsoView {
  /** Where a sign-in must begin and end. Absent without single sign-on. */
  readonly url?: string;
}

export interface SignInLink {
  readonly url: string;
  readonly expiresAt: string;
}

/** A fire drill that the operator declared: a button that breaks something on purpose. */
export interface DrillView {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly lastRun?: { readonly at: string; readonly by: string };
}
