import { AGGREGATIONS, FUNCTIONS } from "./functions.ts";
import type { Argument, Expression } from "./parse.ts";
import { DqlError, type Row, type Value } from "./values.ts";

/** The fields that exist. Undefined straight after a `fetch`, when any may. */
export type Columns = ReadonlySet<string> | undefined;
export type Evaluate = (row: Row) => Value;

export function unknown(what: string): DqlError {
  return new DqlError("NOT_IN_STAND_IN", `The stand-in does not know ${what}.`);
}

export function nameOf({ alias, expression }: Argument): string {
  const name = alias ?? (expression.kind === "field" ? expression.name : undefined);
  if (name === undefined) throw unknown("how to name an expression; write `name = …`");
  return name;
}

/** Arguments, with those in braces spread out. */
export function spread(args: readonly Argument[], option?: string): Argument[] {
  return args
    .filter((one) => one.option === option)
    .flatMap((one) => (one.expression.kind === "call" && one.expression.name === "{" ? one.expression.args : [one]));
}

export function checkOptions(name: string, args: readonly Argument[], allowed: readonly string[] = []): void {
  const stray = args.find(({ option }) => option !== undefined && !allowed.includes(option));
  if (stray) throw new DqlError("UNKNOWN_PARAMETER_DEFINED", `${name} has no parameter \`${stray.option}\`.`);
}

export function compileFields(args: readonly Argument[], columns: Columns): (row: Row) => Row {
  const fields = args.map((one) => [nameOf(one), compile(one.expression, columns)] as const);
  return (row) => {
    const record: Record<string, Value> = {};
    for (const [name, evaluate] of fields) record[name] = evaluate(row);
    return record;
  };
}

export function compile(expression: Expression, columns: Columns): Evaluate {
  if (expression.kind === "value") return () => expression.value;
  if (expression.kind === "block") throw unknown("a subquery in this place");
  const { name } = expression;
  if (name === undefined) throw unknown("`[]` outside an aggregation");
  if (expression.kind === "member") {
    const of = compile(expression.of, columns);
    return (row) => (of(row) as Row | null)?.[name] ?? null;
  }
  if (expression.kind === "field") {
    if (columns && !columns.has(name)) throw new DqlError("FIELD_DOES_NOT_EXIST", `The field ${name} doesn't exist.`);
    return (row) => row[name] ?? null;
  }
  if (name === "record") return compileFields(expression.args, columns);
  const definition = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
  if (!definition) throw unknown(`the function ${name}`);
  checkOptions(name, expression.args, definition.options);
  const args = expression.args.filter(({ option }) => !option).map((one) => compile(one.expression, columns));
  const named = expression.args.filter(({ option }) => option).map((one) => ({ ...one, alias: one.option }));
  const options = compileFields(named, columns);
  return (row) =>
    definition.apply(
      args.map((evaluate) => evaluate(row)),
      options(row) as Record<string, Value>,
    );
}

export function compileAggregation(expression: Expression, columns: Columns): (rows: readonly Row[]) => Value {
  const aggregate =
    expression.kind === "call" && Object.hasOwn(AGGREGATIONS, expression.name) && AGGREGATIONS[expression.name];
  if (!aggregate) throw unknown("this aggregation");
  checkOptions(expression.name, expression.args);
  const [given, parameter] = expression.args.map((one) => one.expression);
  const setting = parameter && compile(parameter, columns)({});
  const over = (values: readonly Value[]): Value =>
    aggregate(
      values.filter((one) => one !== null),
      setting,
    );
  if (given?.kind !== "member" || given.name !== undefined) {
    const evaluate = given ? compile(given, columns) : () => true;
    return (rows) => over(rows.map(evaluate));
  }
  const evaluate = compile(given.of, columns);
  return (rows) => {
    const arrays = rows.map(evaluate).filter((one): one is Value[] => Array.isArray(one));
    return arrays[0]?.map((_, index) => over(arrays.map((array) => array[index] ?? null))) ?? null;
  };
}
