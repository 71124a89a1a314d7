import { z } from "zod";
import type { JsonObject } from "../../core/json.ts";
import { FailedQuery } from "../source.ts";

/** Grail's own default, which the remote MCP server offers no way to raise. */
export const MOST_RECORDS = 1000;
export const MOST_RESULT_MB = 32;

export interface Answer {
  readonly records: readonly JsonObject[];
  /** Whether a limit left records out, although the query succeeded. */
  readonly truncated: boolean;
  readonly scannedBytes: number;
}

/** One way to reach Grail. Whatever is not an answer is thrown. */
export interface Transport {
  run(statement: string): Promise<Answer>;
  /** Undefined where no assistant is offered. */
  assistant(): Promise<((question: string) => Promise<string>) | undefined>;
  close(): Promise<void>;
}

export type FailureKind = "credential" | "rate" | "unavailable" | "refused";

export class DynatraceFailure extends FailedQuery {
  readonly kind: FailureKind;
  readonly retryAfterSeconds: number | undefined;

  constructor(kind: FailureKind, message: string, retryAfterSeconds?: number) {
    super(message);
    this.kind = kind;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

const errorBody = z.object({
  error: z.object({
    message: z.string().optional(),
    retryAfterSeconds: z.number().optional(),
    details: z.object({ errorMessage: z.string().optional(), missingScopes: z.array(z.string()).optional() }).nullish(),
  }),
});

const DETAIL_CHARACTERS = 300;

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text.slice(text.search(/[[{]/)));
  } catch {
    return undefined;
  }
}

/** `body` may have words before its JSON, as an MCP server's report of an error has. */
export function failureOf(status: number, body: string, retryAfter?: string | null): DynatraceFailure {
  const error = errorBody.safeParse(jsonIn(body)).data?.error;
  const said = (error?.details?.errorMessage ?? error?.message ?? body).slice(0, DETAIL_CHARACTERS);
  const scopes = error?.details?.missingScopes;
  if (status === 401) return new DynatraceFailure("credential", "Dynatrace refused the token. It may have expired.");
  if (status === 403 && scopes?.length) {
    return new DynatraceFailure("refused", `The Dynatrace token lacks the scope ${scopes.join(", ")}.`);
  }
  const kind = status === 429 ? "rate" : status >= 500 ? "unavailable" : "refused";
  const wait = error?.retryAfterSeconds ?? (Number(retryAfter) || undefined);
  return new DynatraceFailure(kind, `Dynatrace answered ${status}: ${said}`, wait);
}

export const recordsSchema = z
  .array(z.custom<JsonObject | null>((value) => typeof value === "object"))
  .transform((records) => records.filter((record) => record !== null));

const notification = z.object({ notificationType: z.string().nullish(), message: z.string().nullish() });

export const grailMetadata = z.object({
  grail: z
    .object({
      scannedBytes: z.coerce.number().default(0),
      sampled: z.boolean().nullish(),
      notifications: z.array(notification).nullish(),
    })
    .prefault({}),
});

/** Not every tenant gives a notification its type, so its words count too. */
const CUT_SHORT = /limit|time(d )?_?out|sampl|incomplete|truncat/i;

export function answerOf(records: readonly JsonObject[], { grail }: z.output<typeof grailMetadata>): Answer {
  const warned = grail.notifications?.some((one) => CUT_SHORT.test(one.notificationType || (one.message ?? "")));
  const truncated = Boolean(warned || grail.sampled) || records.length >= MOST_RECORDS;
  return { records, truncated, scannedBytes: grail.scannedBytes };
}

export function unreadable(): DynatraceFailure {
  return new DynatraceFailure("refused", "Dynatrace answered in a form that holds no records.");
}
