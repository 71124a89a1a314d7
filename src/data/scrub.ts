import { createHmac, randomBytes } from "node:crypto";
import { ERASED, mentionsAnyOf } from "../core/erased.ts";
import type { Json, JsonObject } from "../core/json.ts";
import type { Evidence } from "../investigate/evidence.ts";

/** What to erase. */
export interface Selection {
  readonly values?: readonly string[];
  /** Of incidents, calls and runs. What belongs to one loses all its free text. */
  readonly ids?: ReadonlySet<string>;
  /** Also every tool call that is quoted, and every result of a query. */
  readonly quotations?: boolean;
}

const OWNERS = ["id", "owner", "topic", "incidentId", "runId"];

/** Fields of sentences and of other text that came from outside. */
const FREE_TEXT =
  /^(summary|text|note|reason|detail|message|excerpt|question|reading|rationale|userRequest|caution|gaps|lapse|beneficiary|value|signature|url)$/;

/** Fields that code decides by, which no value may take with it. */
const STRUCTURE =
  /^(id|kind|type|status|subject|environment|namespace|tool|action|owner|topic|outcome|result|decision|check|effect|faultClass|confidence|severity|origin|resolution|verdict|trigger|purpose|standing|finding|tested|measure|family|amount|currency|evidence|except|mode|digest|definition|at|from|to|since|until|deadline)$|(At|Id|Ids|By)$/;

/** Fields that tie records together, and may hold outside text. They get a stand-in that is the same everywhere. */
const LINKS = /^(key|keys|runId)$/;
const KEY_OF_ARGUMENTS = /^conduct.*"(one-beneficiary|stuck-loop)"/;

function isCall({ tool, agent }: JsonObject): boolean {
  return typeof tool === "string" && agent !== undefined;
}

/** Erases from stored JSON and keeps its shape. What it leaves alone comes back as the same object. */
export class Scrubber {
  readonly mentions: (text: string) => boolean;
  readonly #ids: ReadonlySet<string>;
  readonly #quotations: boolean;
  /** Never stored, so a stand-in cannot be traced back. */
  readonly #secret = randomBytes(32);

  constructor({ values = [], ids = new Set(), quotations = false }: Selection) {
    this.mentions = mentionsAnyOf(values);
    this.#ids = ids;
    this.#quotations = quotations;
  }

  /** `owner` is the stream that the text belongs to, where it does not say so itself. */
  json(text: string, owner = ""): string {
    const before: Json = JSON.parse(text);
    const after = this.#scrub(before, "", this.#ids.has(owner));
    return after === before ? text : JSON.stringify(after);
  }

  /** A result is of no use in part, so it goes whole. */
  evidence(text: string, owner: string): string {
    const isOwned = this.#ids.has(owner);
    if (!isOwned && !this.#quotations && !this.mentions(text) && this.json(text) === text) return text;
    const { input, queries, ...evidence }: Evidence = JSON.parse(text);
    const query = isOwned || this.mentions(JSON.stringify([input, queries])) ? { input: {} } : { input, queries };
    const outcome: Evidence["outcome"] = { kind: "failed", reason: "Its result was erased.", erased: true };
    return JSON.stringify({ ...evidence, outcome, ...query });
  }

  link(text: string, whole = false): string {
    if (!this.mentions(text) && !(whole && KEY_OF_ARGUMENTS.test(text))) return text;
    return `erased-${createHmac("sha256", this.#secret).update(text).digest("hex").slice(0, 16)}`;
  }

  #scrub(value: Json, key: string, whole: boolean): Json {
    if (typeof value === "string") return this.#text(value, key, whole);
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) {
      const items = value.map((item) => this.#scrub(item, key, whole));
      return items.every((item, index) => item === value[index]) ? value : items;
    }
    const object = value as JsonObject;
    const isOwned = OWNERS.some((field) => this.#ids.has(object[field] as string));
    if (whole || isOwned || (this.#quotations && isCall(object))) return this.#fields(object, key, true);
    const scrubbed = this.#fields(object, key, false);
    // The rest of a call that names a person is about that person too.
    return scrubbed !== object && isCall(object) ? this.#fields(object, key, true) : scrubbed;
  }

  #text(text: string, key: string, whole: boolean): string {
    if (LINKS.test(key)) return this.link(text, whole);
    if (text === "" || STRUCTURE.test(key)) return text;
    return (whole && FREE_TEXT.test(key)) || this.mentions(text) ? ERASED : text;
  }

  #fields(object: JsonObject, key: string, whole: boolean): JsonObject {
    const changes = Object.entries(object).flatMap(([field, before]) => {
      const after = this.#field(object, key, field, whole);
      return after === before ? [] : [[field, after]];
    });
    if (changes.length === 0) return object;
    // Guesses at what is gone could be tried on an unsalted digest of it.
    return { ...object, ...Object.fromEntries(changes), ...("digest" in object && { digest: ERASED }) };
  }

  #field(object: JsonObject, key: string, field: string, whole: boolean): Json | undefined {
    const value = object[field] as Json;
    if (isCall(object) && (field === "args" || field === "result")) {
      if (!whole && !this.mentions(JSON.stringify(value))) return value;
      if (field === "result") return ERASED;
      // The ledger's word for arguments that are unknown. A held call always has some.
      if (object.kind !== "call") return undefined;
      return Object.keys(value ?? {}).length === 0 ? value : {};
    }
    // Who approved is the record's point.
    if (field === "by") return value;
    // The note of a merged incident is the id of the one that took it over.
    if (field === "note" && object.resolution === "merged") return value;
    // The preview of a call's undo is made of the call's arguments, unlike that of a fix.
    if (key === "labels" || (key === "undo" && field === "preview")) return this.#scrub(value, "text", whole);
    return this.#scrub(value, field, whole);
  }
}
