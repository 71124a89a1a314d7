import type { AgentScope } from "../agents/scope.ts";
import { describeSubject } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { Person } from "./person.ts";
import type { Role } from "./roles.ts";

/** What a credential may do, and for whom. */
export interface Grant {
  readonly role: Role;
  /** The one agent that an agent's token speaks for. */
  readonly agent?: Required<AgentScope>;
  /** Absent for a program, and for a credential that anyone may hold. */
  readonly person?: Person;
  readonly teams?: readonly string[];
}

export function describeGrant({ role, agent, teams = [] }: Grant): string {
  if (agent) return `agent ${describeSubject({ ...agent, subject: agent.name })}`;
  return teams.length > 0 ? `${role} in ${teams.join(", ")}` : role;
}

/** Who a request comes from. */
export interface Principal extends Grant {
  readonly actor: string;
  /** The named token that it is, or that its session came from. Revoking that ends it. */
  readonly issuer?: string;
  /** When a session ends, and with it those that its holder began on other devices. */
  readonly expiresAt?: Instant;
}
