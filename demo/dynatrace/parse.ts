import { DAY, HOUR, MINUTE, SECOND } from "../../src/core/time.ts";
import { DqlError, duration, type Value } from "./values.ts";

export type Expression =
  | { readonly kind: "value"; readonly value: Value }
  | { readonly kind: "field"; readonly name: string }
  /** Operators are calls too, and `{…}` is a call of "{". */
  | { readonly kind: "call"; readonly name: string; readonly args: readonly Argument[] }
  /** With no `name`, it is `of[]`: each element in turn. */
  | { readonly kind: "member"; readonly of: Expression; readonly name?: string }
  | { readonly kind: "block"; readonly commands: readonly Command[] };

export interface Argument {
  /** `option: …` */
  readonly option?: string;
  /** `alias = …` */
  readonly alias?: string;
  readonly expression: Expression;
  readonly descending: boolean;
}

export interface Command {
  readonly name: string;
  readonly args: readonly Argument[];
}

const TOKEN =
  /\s*("(?:[^"\\\p{Cc}]|\\["\\])*"|`(?:[^`\\\p{Cc}]|\\[`\\])*`|\d+(?:\.\d+)?(?:ms|[smhd])?\b|[A-Za-z_][\w.]*|[=!<>]=|\S)/guy;
const UNITS: Readonly<Record<string, number>> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const WORDS = new Map<string, Value>(Object.entries({ true: true, false: false, null: null }));
/** From the loosest to the tightest. */
const OPERATORS = [["or"], ["and"], ["not"], ["==", "!=", "<", "<=", ">", ">="], ["+", "-"], ["*", "/"]];

export function parse(statement: string): Command[] {
  const parser = new Parser([...statement.matchAll(TOKEN)].map(([, token = ""]) => token));
  const commands = parser.pipeline();
  parser.expect(undefined);
  return commands;
}

function operation(name: string, ...operands: Expression[]): Expression {
  return { kind: "call", name, args: operands.map((expression) => ({ expression, descending: false })) };
}

const unquoted = (token: string): string => token.slice(1, -1).replace(/\\(.)/g, "$1");

class Parser {
  readonly #tokens: readonly string[];
  #at = 0;

  constructor(tokens: readonly string[]) {
    this.#tokens = tokens;
  }

  pipeline(): Command[] {
    const commands: Command[] = [];
    do commands.push({ name: this.#name(), args: this.#arguments() });
    while (this.#take("|"));
    return commands;
  }

  expect(token: string | undefined): void {
    if (this.#tokens[this.#at] !== token) this.#fail();
    this.#at++;
  }

  #fail(): never {
    throw new DqlError("PARSE_ERROR", `\`${this.#tokens[this.#at] ?? "the end"}\` isn't allowed here.`);
  }

  #take(...tokens: readonly string[]): string | undefined {
    return tokens.includes(this.#tokens[this.#at] ?? "") ? this.#tokens[this.#at++] : undefined;
  }

  #name(): string {
    const token = this.#tokens[this.#at] ?? "";
    if (!/^([A-Za-z_]|`.)/.test(token)) this.#fail();
    this.#at++;
    return token.startsWith("`") ? unquoted(token) : token;
  }

  #nameBefore(mark: string): string | undefined {
    if (this.#tokens[this.#at + 1] !== mark) return undefined;
    const name = this.#name();
    this.#at++;
    return name;
  }

  #arguments(closer?: string): Argument[] {
    const args: Argument[] = [];
    if (closer && this.#take(closer)) return args;
    do {
      const [option, alias, expression] = [this.#nameBefore(":"), this.#nameBefore("="), this.#expression(0)];
      args.push({ option, alias, expression, descending: this.#take("asc", "desc") === "desc" });
    } while (this.#take(","));
    if (closer) this.expect(closer);
    return args;
  }

  #expression(level: number): Expression {
    const operators = OPERATORS[level];
    if (!operators) return this.#members(this.#primary());
    if (operators[0] === "not") {
      return this.#take("not") ? operation("not", this.#expression(level)) : this.#expression(level + 1);
    }
    let left = this.#expression(level + 1);
    for (let name = this.#take(...operators); name; name = this.#take(...operators)) {
      left = operation(name, left, this.#expression(level + 1));
    }
    return left;
  }

  #members(of: Expression): Expression {
    if (!this.#take("[")) return of;
    const name = this.#tokens[this.#at] === "]" ? undefined : this.#name();
    this.expect("]");
    return this.#members({ kind: "member", of, name });
  }

  #primary(): Expression {
    if (this.#take("{")) return { kind: "call", name: "{", args: this.#arguments("}") };
    const opener = this.#take("(", "[");
    if (opener) {
      const inner = opener === "(" ? this.#expression(0) : ({ kind: "block", commands: this.pipeline() } as const);
      this.expect(opener === "(" ? ")" : "]");
      return inner;
    }
    const value = literal(this.#tokens[this.#at] ?? "");
    if (value !== undefined) {
      this.#at++;
      return { kind: "value", value };
    }
    const name = this.#name();
    return this.#take("(") ? { kind: "call", name, args: this.#arguments(")") } : { kind: "field", name };
  }
}

function literal(token: string): Value | undefined {
  if (token.length > 1 && token.startsWith('"')) return unquoted(token);
  const [, digits, unit] = /^([\d.]+)([a-z]*)$/.exec(token) ?? [];
  if (!digits) return WORDS.get(token);
  if (unit) return duration(Number(digits) * (UNITS[unit] ?? 1));
  return digits.includes(".") ? Number(digits) : BigInt(digits);
}
