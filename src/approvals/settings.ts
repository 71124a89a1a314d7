import { z } from "zod";

const pattern = z.string().trim().default("*");

const APPROVAL_KINDS = ["fix", "undo", "call"] as const;

const ruleSchema = z.strictObject({
  subject: pattern.describe("What would be acted on, where * stands for any text"),
  environment: pattern,
  namespace: pattern,
  kinds: z
    .array(z.enum(APPROVAL_KINDS))
    .min(1)
    .default([...APPROVAL_KINDS]),
  people: z.literal([1, 2], { error: "expected 1 or 2" }).default(1).describe("How many different people must approve"),
  ownerOnly: z.boolean().default(false).describe("Only the team that owns it, under notifications.teams, may decide"),
});

export const approvalRulesSchema = z.array(ruleSchema);

export type ApprovalRule = z.output<typeof ruleSchema>;
