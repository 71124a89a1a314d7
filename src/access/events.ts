import { plural } from "../core/format.ts";
import type { StateDatabase } from "../state/database.ts";
import { appendNext, type Entry, type Stamp } from "../state/journal.ts";
import { plain } from "./person.ts";
import { describeGrant, type Principal } from "./principal.ts";
import type { NamedToken } from "./tokens.ts";

export const ACCESS_STREAM = "tokens";

export type SignInMethod = "link" | "sso";

/** Every change of access. None holds a secret or its hash. */
export type AccessEvent =
  | { readonly type: "token.created" | "token.revoked"; readonly token: NamedToken }
  | { readonly type: "token.replaced"; readonly name: string }
  | { readonly type: "link.issued"; readonly holder: Principal }
  | { readonly type: "session.started"; readonly holder: Principal; readonly method: SignInMethod }
  | { readonly type: "session.ended" }
  | { readonly type: "session.revoked"; readonly name: string; readonly count: number };

export async function recordAccess(db: StateDatabase, event: AccessEvent, stamp: Stamp): Promise<void> {
  await appendNext(db, ACCESS_STREAM, event, stamp);
}

/** Whether it takes this holder's access away. Signing out is one's own choice, and does not. */
export function revokes(event: AccessEvent, { actor, issuer }: Pick<Principal, "actor" | "issuer">): boolean {
  if (event.type === "token.revoked") return event.token.name === issuer;
  if (event.type === "token.replaced") return event.name === issuer;
  return event.type === "session.revoked" && plain(event.name) === plain(actor);
}

export function describeAccess(event: Entry<AccessEvent>): string {
  const { actor } = event;
  switch (event.type) {
    case "token.created":
    case "token.revoked": {
      const { token } = event;
      const holder = `${token.person ? `${token.person.name} as ` : ""}${describeGrant(token)}`;
      return `${actor} ${event.type === "token.created" ? "created" : "revoked"} the token "${token.name}", for ${token.agent ? "the " : ""}${holder}.`;
    }
    case "token.replaced":
      return `${event.name} was changed or unset. The old one and its sessions no longer work.`;
    case "link.issued":
      return `${actor} made a sign-in link for ${event.holder.actor} as ${describeGrant(event.holder)}.`;
    case "session.started":
      return `${actor} signed in ${event.method === "sso" ? "by single sign-on" : "with a link"}, as ${describeGrant(event.holder)}.`;
    case "session.ended":
      return `${actor} signed out.`;
    case "session.revoked":
      return `${actor} signed ${event.name} out everywhere, which ended ${plural(event.count, "session")}.`;
  }
}
