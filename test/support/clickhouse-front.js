// ClickHouse's HTTP interface, as far as the official client needs it, in front of the real engine.
// Arguments: the folder of the chdb package, the data folder, the port, and then any for the engine.
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { buffer } from "node:stream/consumers";

const [chdb, folder, port, ...engineArguments] = process.argv.slice(2);
// The package's own API would escape parameters a second time.
const engine = createRequire(import.meta.url)(`${chdb}/dist/loader.js`).loadNative();
const CREDENTIALS = `Basic ${Buffer.from(process.env.CREDENTIALS).toString("base64")}`;
/** What belongs to HTTP. The last is left at its default, because the engine has no port on which to reach itself. */
const NOT_SETTINGS = /^(query|query_id|database|default_format|wait_end_of_query|param_.*|prefer_localhost_replica)$/;

const connections = new Map();
let last = Promise.resolve();
/** Inserts into this table fail, as if their sender had died first. */
let brokenTable;

async function connectionFor(fields) {
  const settings = [...fields].filter(([name]) => !NOT_SETTINGS.test(name));
  const database = fields.get("database") ?? "default";
  const key = JSON.stringify([database, settings]);
  if (!connections.has(key)) {
    const connection = engine.CreateConnection(folder, engineArguments);
    for (const [name, value] of settings)
      await engine.QueryAsyncConnection(connection, `SET ${name}='${value}'`, "CSV");
    await engine.QueryAsyncConnection(connection, "USE {database:Identifier}", "CSV", { database });
    connections.set(key, connection);
  }
  return connections.get(key);
}

async function run(fields, body) {
  const connection = await connectionFor(fields);
  const query = fields.get("query") ?? body.toString();
  const [, table] = /^INSERT INTO (\w+) FORMAT RowBinary$/.exec(query) ?? [];
  if (table) {
    if (table === brokenTable) throw new Error("Code: 252. DB::Exception: Too many parts. (TOO_MANY_PARTS)");
    // The library cuts rows that come with a query at bytes that look like its end.
    writeFileSync(`${folder}/rows`, body);
    await engine.QueryAsyncConnection(
      connection,
      query.replace("FORMAT", `FROM INFILE '${folder}/rows' FORMAT`),
      "CSV",
    );
    return "";
  }
  const parameters = [...fields].flatMap(([name, value]) =>
    name.startsWith("param_") ? [[name.slice(6), value]] : [],
  );
  const format = /FORMAT (\w+)$/.exec(query)?.[1] ?? fields.get("default_format") ?? "TabSeparated";
  return (await engine.QueryAsyncConnection(connection, query, format, Object.fromEntries(parameters))).bytes;
}

async function answer(request) {
  const body = await buffer(request);
  if (request.headers.authorization !== CREDENTIALS) {
    throw new Error("Code: 516. DB::Exception: Authentication failed. (AUTHENTICATION_FAILED)");
  }
  if (request.url.length > 2 ** 20) throw new Error("The URI is too long");
  const fields = new URL(request.url, "http://localhost").searchParams;
  if (request.headers["content-type"]?.startsWith("multipart/")) {
    for (const field of await new Response(body, { headers: request.headers }).formData()) fields.set(...field);
  }
  if ([...fields.values()].some((value) => value.length > 2 ** 17)) throw new Error("Field value too long");
  // The library keeps parameters in one place, so queries take turns.
  const result = last.then(() => run(fields, body));
  last = result.catch(() => {});
  return result;
}

const server = createServer({ maxHeaderSize: 2 ** 21, keepAliveTimeout: 30_000 }, (request, response) =>
  answer(request).then(
    (bytes) => response.end(bytes),
    (error) => response.writeHead(500).end(error.message),
  ),
);
server.listen(Number(port), "127.0.0.1", () => process.send({ port: server.address().port }));
process.on("message", (message) => {
  brokenTable = message.brokenTable;
  process.send({});
});
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
