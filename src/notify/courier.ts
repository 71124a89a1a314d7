import type { Selectable, UpdateQueryBuilder, UpdateResult } from "kysely";
import type { ApprovalPolicy } from "../approvals/quorum.ts";
import type { Json } from "../core/json.ts";
import { type Redact, redactJson } from "../core/redact.ts";
import { DAY, MINUTE, SECOND, toInstant } from "../core/time.ts";
import type { Tables } from "../state/tables.ts";
import { type Channel, type Letter, Undelivered } from "./channel.ts";
import type { DispatchContext } from "./dispatch.ts";
import { addressesOf, approversOf, backupOf, ownerOf } from "./routes.ts";
import { loadTopic, type Topic, wasEscalated, withNeeds } from "./topics.ts";

type Thread = Selectable<Tables["threads"]>;

export interface CourierContext extends DispatchContext {
  readonly config: ApprovalPolicy;
  readonly redact: Redact;
  readonly stopping: AbortSignal;
  onError(error: unknown): void;
}

const LONGEST_BACK_OFF_MS = 5 * MINUTE;
/** About three days of trying. */
const MOST_FAILURES = (3 * DAY) / LONGEST_BACK_OFF_MS;

/** Delivers what one channel is owed, a topic at a time. What was sent is recorded afterwards, so none is lost. */
export class Courier {
  readonly #channel: Channel;
  readonly #context: CourierContext;
  #restUntil = 0;

  constructor(channel: Channel, context: CourierContext) {
    this.#channel = channel;
    this.#context = context;
  }

  async deliverDue(): Promise<void> {
    const { journal, settings, clock, stopping } = this.#context;
    const longestWaitMs = Math.max(settings.gather, LONGEST_BACK_OFF_MS);
    while (!stopping.aborted && clock() >= this.#restUntil) {
      const thread = await journal.db
        .selectFrom("threads")
        .selectAll()
        .where("address", "=", this.#channel.address)
        // What is due later than anything is ever put off to was put off before the clock was set back.
        .where((where) =>
          where("due_at", "<=", toInstant(clock())).or("due_at", ">", toInstant(clock() + longestWaitMs)),
        )
        .orderBy("failures")
        .orderBy("priority")
        .orderBy("since")
        .limit(1)
        .executeTakeFirst();
      if (!thread) return;
      await this.#deliver(thread).catch((error) => this.#postpone(thread, error));
    }
  }

  async #deliver(thread: Thread): Promise<void> {
    const letter = await this.#letterOf(thread);
    const isEarly = (await this.#channel.deliver(letter)) === "later";
    const told = (isEarly ? undefined : letter.news.at(-1)?.position) ?? thread.told;
    const due_at = isEarly ? toInstant(this.#context.clock() + SECOND) : null;
    await this.#context.journal.transact(async (db) => {
      await this.#update(thread, db).set({ told, failures: 0 }).execute();
      // If more came in meanwhile, it stays due.
      await this.#update(thread, db).set({ due_at }).where("wanted", "=", thread.wanted).execute();
    });
  }

  async #postpone(thread: Thread, cause: unknown): Promise<void> {
    const { clock, onError } = this.#context;
    const failures = thread.failures + 1;
    const askedMs = cause instanceof Undelivered ? cause.retryAfterMs : 0;
    const givesUp = askedMs === Infinity || failures >= MOST_FAILURES;
    const waitMs = Math.max(Math.min(askedMs, DAY), Math.min(SECOND * 2 ** failures, LONGEST_BACK_OFF_MS));
    if (givesUp) {
      await this.#update(thread).set({ due_at: null, failures: 0 }).where("wanted", "=", thread.wanted).execute();
    } else {
      if (askedMs > 0) this.#restUntil = clock() + Math.min(askedMs, DAY);
      await this.#update(thread)
        .set({ due_at: toInstant(clock() + waitMs), failures })
        .execute();
    }
    if (!givesUp && failures > 1) return;
    const next = givesUp ? "is not tried again until there is more news" : "will be tried again";
    onError(new Error(`${this.#channel.name} was not told of ${thread.topic}, and ${next}`, { cause }));
  }

  async #letterOf(thread: Thread): Promise<Letter> {
    const { journal, settings, config, redact } = this.#context;
    const raw = await withNeeds(journal.db, await loadTopic(journal.db, thread.topic), config);
    const topic = redactJson(raw as unknown as Json, redact) as unknown as Topic;
    const owner = ownerOf(settings, raw);
    return {
      topic,
      news: topic.news.filter(({ position }) => position > thread.told),
      team: owner.name,
      link: settings.consoleUrl && settings.consoleUrl + raw.path,
      isOwner: addressesOf(owner).includes(thread.address),
      isBackup: wasEscalated(raw) && addressesOf(backupOf(settings, owner)).includes(thread.address),
      since: thread.since,
      approvers: approversOf(settings, raw, true),
      memory: JSON.parse(thread.memory),
      save: async (memory, told) => {
        await this.#update(thread)
          .set({ memory: JSON.stringify(memory), told: told?.position })
          .execute();
      },
      threadsOf: async (id) => {
        const query = journal.db.selectFrom("threads").selectAll().where("topic", "=", id).orderBy("since", "desc");
        return (await query.execute()).map(({ address, memory, due_at, failures }) => ({
          address,
          memory: JSON.parse(memory),
          isComing: due_at !== null && failures === 0,
        }));
      },
    };
  }

  #update(
    { topic, address }: Thread,
    db = this.#context.journal.db,
  ): UpdateQueryBuilder<Tables, "threads", "threads", UpdateResult> {
    return db.updateTable("threads").where("topic", "=", topic).where("address", "=", address);
  }
}
