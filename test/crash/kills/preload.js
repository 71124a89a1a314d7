// Loaded into the built server before its own code, so that the product needs no hooks for being killed.
import { ServerResponse } from "node:http";
import { Worker } from "node:worker_threads";
import { Journal } from "#dist/src/state/journal.js";

/** `{ when: "before" | "after" }`, with the `event` whose commit, or the `route` whose answer, is the moment. */
let armed = {};
let dropsSpans = false;
let endsWorker = false;
/** The jobs that the telemetry worker has not answered. */
const owed = new Set();

const die = () => process.kill(process.pid, "SIGKILL");

process.on("message", (order) => {
  if (order.arm) armed = order.arm;
  if (order.endWorker) endsWorker = true;
  if (order.acknowledgeEarly) dropsSpans = true;
  process.send({ obeyed: true });
});
// Listening must not keep the server alive once it has closed.
process.channel.unref();

const { transact } = Journal.prototype;
Journal.prototype.transact = async function (work, ...more) {
  const { event, when } = armed;
  if (!event) return transact.call(this, work, ...more);
  const count = async (db) => (await db.selectFrom("events").select("seq").where("type", "=", event).execute()).length;
  let reached = false;
  const watched = async (db) => {
    const before = await count(db);
    const result = await work(db);
    reached = (await count(db)) > before;
    if (reached && when === "before") die();
    return result;
  };
  const result = await transact.call(this, watched, ...more);
  if (reached) die();
  return result;
};

const { end } = ServerResponse.prototype;
ServerResponse.prototype.end = function (...args) {
  const reached = armed.route && this.statusCode === 200 && this.req.url.endsWith(armed.route);
  if (reached && armed.when === "before") die();
  if (reached) this.once("finish", die);
  return end.apply(this, args);
};

const { postMessage } = Worker.prototype;
Worker.prototype.postMessage = function (job, ...more) {
  if (job.kind === "ready") {
    owed.clear();
    this.on("message", (replies) => {
      for (const { id } of [replies].flat()) owed.delete(id);
    });
  }
  // It dies as a batch is handed over. Inside a call to DuckDB it would take the process along, which is a kill.
  if (endsWorker && job.kind === "ingest" && owed.size === 0) {
    endsWorker = false;
    this.terminate();
    console.log("The worker was ended.");
  }
  owed.add(job.id);
  if (!dropsSpans || job.kind !== "ingest") return postMessage.call(this, job, ...more);
  // The safeguard that is off: telemetry is acknowledged now, and stored a moment later.
  setImmediate(() => this.emit("message", [{ id: job.id, value: { count: 0 } }]));
  setTimeout(() => postMessage.call(this, job, ...more), 2000);
};
