import { stringify } from "yaml";
import { refOf, type SubjectRef } from "../../core/subject.ts";
import type { Instant } from "../../core/time.ts";
import type { Recap } from "../../incidents/past/recap.ts";

/** Advice that stands for as long as its evidence does. Nothing applies it. */
export interface Recommendation extends SubjectRef {
  readonly kind: "budget" | "limit" | "capacity" | "root-cause" | "autonomy" | "failing-fix";
  readonly title: string;
  /** Why, with the figures. */
  readonly reason: string;
  /** How many incidents it rests on. */
  readonly incidents: number;
  /** The latest of them, newest first. */
  readonly evidence: readonly { readonly id: string; readonly openedAt: Instant; readonly title: string }[];
  /** YAML to merge into the configuration, where a setting exists. */
  readonly snippet?: string;
}

export type Advice = Pick<Recommendation, "kind" | "title" | "reason" | "snippet">;

const CITED = 5;

/** `recaps` are oldest first. */
export function recommend(advice: Advice, subject: SubjectRef, recaps: readonly Recap[]): Recommendation {
  const evidence = recaps.slice(-CITED).map(({ id, openedAt, title }) => ({ id, openedAt, title }));
  return { ...advice, ...refOf(subject), incidents: recaps.length, evidence: evidence.reverse() };
}

export function agentSnippet({ subject, environment, namespace }: SubjectRef, settings: object): string {
  const scope = { ...(environment && { environment }), ...(namespace && { namespace }) };
  return stringify({ agents: [{ name: subject, ...scope, ...settings }] });
}
