import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { serviceAccount } from "./google.ts";
import { listen } from "./loopback.ts";

/** A stand-in for `entries:list`. It parses the filter, pages as Google may, and refuses what Google would. */

export interface LogEntry {
  timestamp: string;
  severity?: string;
  resource: { type: string; labels: Record<string, string> };
  [field: string]: unknown;
}

type Test = (entry: LogEntry) => boolean;

const RANKS = ["DEFAULT", "DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL", "ALERT", "EMERGENCY"];
const FIELDS = ["resourceNames", "filter", "orderBy", "pageSize", "pageToken"];

function parseFilter(filter: string): Test {
  const tokens = [...filter.matchAll(/"(?:\\.|[^"\\\n])*"|[<>]=?|[=()]|[\w.]+|\S/g)].map(([token]) => token);
  const take = (wanted: string) => tokens[0] === wanted && tokens.shift();
  const literal = (): string => {
    const token = tokens.shift() ?? "";
    if (!/^(".*"|[\w.]+)$/s.test(token)) throw new Error(`Unparseable filter: syntax error at token '${token}'`);
    return token.startsWith('"') ? token.slice(1, -1).replace(/\\(.)/g, (_, one) => (one === "n" ? "\n" : one)) : token;
  };
  const list = <Item>(word: string, item: () => Item): Item[] => {
    const items = [item()];
    while (take(word)) items.push(item());
    return items;
  };
  const closed = <Inner>(inner: Inner): Inner => {
    if (!take(")")) throw new Error("Unparseable filter: expected ')'");
    return inner;
  };
  const term = (): Test => {
    if (take("(")) return closed(all());
    const field = literal();
    const operator = /^[<>=]/.test(tokens[0] ?? "") ? tokens.shift() : undefined;
    if (!operator) {
      const texts = (value: unknown): string[] =>
        typeof value === "object" ? Object.values(value ?? {}).flatMap(texts) : [String(value).toLowerCase()];
      return (entry) => texts(entry).some((text) => text.includes(field.toLowerCase()));
    }
    const values = take("(") ? closed(list("OR", literal)) : [literal()];
    const scale = (text = "DEFAULT") => (field === "timestamp" ? Date.parse(text) : RANKS.indexOf(text));
    return (entry) => {
      const own = field.split(".").reduce((value, part) => Object(value)[part], Object(entry));
      if (operator === "=") return values.includes(own);
      return operator === "<" ? scale(own) < scale(values[0]) : scale(own) >= scale(values[0]);
    };
  };
  const any = (): Test => {
    const tests = list("OR", term);
    return (entry) => tests.some((one) => one(entry));
  };
  const all = (): Test => {
    const tests = list("AND", any);
    return (entry) => tests.every((one) => one(entry));
  };
  const whole = all();
  if (tokens.length > 0) throw new Error(`Unparseable filter: syntax error at token '${tokens[0]}'`);
  return whole;
}

export async function startCloudLogging(entries: LogEntry[], project = "shop-prod") {
  const folder = mkdtempSync(join(tmpdir(), "nightdesk-test-"));
  const account = serviceAccount(folder, project);
  const stand = {
    calls: 0,
    /** Google may put fewer on a page than were asked for, and none at all while it searches. */
    pageSize: 2,
    emptyPages: 1,
    /** Statuses for the next calls. */
    refusals: [] as number[],
  };
  const server = await listen(async (request, response) => {
    const send = (code: number, body: object) => response.writeHead(code).end(JSON.stringify(body));
    const fail = (code: number, message: string) => send(code, { error: { code, message } });
    const body = JSON.parse(await text(request));
    stand.calls += 1;
    const refusal = stand.refusals.shift();
    if (refusal) return fail(refusal, refusal === 429 ? "Quota exceeded." : "Refused.");
    if (request.method !== "POST" || request.url !== "/v2/entries:list") return fail(404, "Not found.");
    if (!account.scopeOf(request.headers.authorization)?.endsWith("/logging.read")) return fail(401, "Bad credential.");
    if (body.resourceNames?.[0] !== `projects/${project}`) return fail(403, "Permission denied for all log views.");
    try {
      if (Object.keys(body).some((field) => !FIELDS.includes(field))) throw new Error("Unknown name.");
      if (body.filter.length > 20_000 || body.pageSize > 1000) throw new Error("Too large.");
      const [page, asked] = JSON.parse(body.pageToken ?? JSON.stringify([0, body.filter]));
      if (asked !== body.filter) throw new Error("page_token doesn't match arguments from the request");
      const found = entries.filter(parseFilter(body.filter)).sort((a, b) => a.timestamp.localeCompare(b.timestamp));
      if (body.orderBy === "timestamp desc") found.reverse();
      const end = (page + 1 - stand.emptyPages) * stand.pageSize;
      const nextPageToken = end < found.length ? JSON.stringify([page + 1, asked]) : undefined;
      return send(200, { entries: end > 0 ? found.slice(end - stand.pageSize, end) : undefined, nextPageToken });
    } catch (error) {
      return fail(400, (error as Error).message);
    }
  });
  const close = async () => {
    await server.close();
    rmSync(folder, { recursive: true });
  };
  return Object.assign(stand, { settings: { project, url: server.url }, environment: account.environment, close });
}
