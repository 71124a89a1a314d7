import type { ReactNode } from "react";
import { includes, type Rank } from "../../../src/access/roles.ts";
import { useSession } from "../api/queries.ts";

export function useMay(needed: Rank): boolean {
  const role = useSession().data?.role;
  return role !== undefined && includes(role, needed);
}

/** Leaves out a control that the server would refuse to this person. */
export function Only({ by, children }: { by: Rank; children: ReactNode }): ReactNode {
  return useMay(by) && children;
}
