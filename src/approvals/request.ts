import { digestOf } from "../core/digest.ts";
import { toInstant } from "../core/time.ts";
import type { ApprovalEvent, InboxRequest } from "./approval.ts";

export interface Terms {
  readonly id: string;
  readonly owner: string;
  readonly now: number;
  readonly expiryMs: number;
}

export function requestApproval<Request extends InboxRequest>(
  request: Request,
  { id, owner, now, expiryMs }: Terms,
): ApprovalEvent<Request> {
  const times = { requestedAt: toInstant(now), expiresAt: toInstant(now + expiryMs) };
  return {
    type: "approval.requested",
    approval: { id, owner, request, digest: digestOf({ id, request }), ...times, status: "pending" },
  };
}
