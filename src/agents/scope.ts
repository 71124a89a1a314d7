import type { SubjectRef } from "../core/subject.ts";

/** An agent's name and, where they matter, its environment and namespace. */
export interface AgentScope {
  readonly name: string;
  readonly environment?: string;
  readonly namespace?: string;
}

export function inScope(scope: AgentScope, { subject, environment, namespace }: SubjectRef): boolean {
  return (
    scope.name === subject &&
    (scope.environment ?? environment) === environment &&
    (scope.namespace ?? namespace) === namespace
  );
}
