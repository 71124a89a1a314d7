import type { IncomingHttpHeaders } from "node:http";
import type { ApprovalPolicy } from "../approvals/quorum.ts";
import { Refusal } from "../core/errors.ts";
import type { Redact } from "../core/redact.ts";
import { type Loop, repeat } from "../core/repeat.ts";
import { type Clock, SECOND } from "../core/time.ts";
import type { Watchdog } from "../health/watchdog.ts";
import type { Desk } from "../incidents/desk.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import type { Journal } from "../state/journal.ts";
import type { Channel } from "./channel.ts";
import { Courier } from "./courier.ts";
import { CURSOR, dispatch, escalate } from "./dispatch.ts";
import type { NotificationSettings } from "./settings.ts";
import type { SlackApp } from "./slack/app.ts";

/** The configured ways of reaching people. */
export interface Outlets {
  readonly settings: NotificationSettings;
  readonly channels: readonly Channel[];
  readonly slack?: SlackApp;
  /** It also knows the secrets of these settings. */
  readonly redact: Redact;
}

export interface NotifierOptions {
  readonly journal: Journal;
  readonly config: ApprovalPolicy;
  readonly desk: Pick<Desk, "decide" | "command">;
  readonly clock: Clock;
  readonly watchdog: Watchdog;
  onError(error: unknown): void;
}

export interface Notifier {
  start(): Loop;
  /** Does now what the loops would do next. */
  flush(): Promise<void>;
  /** A press that came over HTTP. Gives the body of the reply. */
  hearSlack(headers: IncomingHttpHeaders, body: Buffer): Promise<object | undefined>;
}

const IS_ON = "notifications are on";
const EVERY_MS = SECOND / 2;

/** Call it before anything is written to the journal, since a channel that is new is told only of what follows. */
export async function openNotifier(outlets: Outlets | undefined, options: NotifierOptions): Promise<Notifier> {
  await forgetWhatIsOff(options.journal, outlets?.channels ?? []);
  const context = outlets && { ...options, ...outlets, stopping: new AbortController().signal };
  const { watchdog, onError } = options;
  const sweeps = context ? [inTurn(watchdog.round("overdue approvals", () => escalate(context)))] : [];
  const dispatches = context ? [inTurn(watchdog.round("notifications", () => dispatch(context)))] : [];
  // A loop for each channel, so one that is down holds up no other.
  const couriers = context?.channels.map((channel) => new Courier(channel, context)) ?? [];
  const deliveries = couriers.map((courier) => inTurn(() => courier.deliverDue()));
  return {
    start() {
      // It starts again if it comes back to this replica.
      const stopping = new AbortController();
      if (context) context.stopping = stopping.signal;
      const loops = [
        ...sweeps.map((work) => repeat(work, 10 * EVERY_MS, onError)),
        ...[...dispatches, ...deliveries].map((work) => repeat(work, EVERY_MS, onError)),
        ...(context?.slack?.listen(context) ?? []),
      ];
      return {
        async stop() {
          stopping.abort();
          await Promise.all(loops.map((loop) => loop.stop()));
        },
      };
    },
    async flush() {
      for (const stage of [sweeps, dispatches, deliveries]) await Promise.all(stage.map((work) => work()));
    },
    async hearSlack(headers, body) {
      if (!context?.slack) throw new Refusal("unauthenticated", "Slack is not configured.");
      return context.slack.hearOverHttp(headers, body, context);
    },
  };
}

async function forgetWhatIsOff(journal: Journal, channels: readonly Channel[]): Promise<void> {
  const head = await journal.head();
  await journal.transact(async (db) => {
    const on = ["", ...channels.map(({ address }) => address)];
    await db.deleteFrom("threads").where("address", "not in", on).execute();
    if (!(await cursorOf(db, IS_ON))) await setCursor(db, CURSOR, head);
    await setCursor(db, IS_ON, Number(channels.length > 0));
  });
}

/** Each call waits for the one before it. */
function inTurn(work: () => Promise<void>): () => Promise<void> {
  let last = Promise.resolve();
  return () => {
    last = last.then(work, work);
    return last;
  };
}
