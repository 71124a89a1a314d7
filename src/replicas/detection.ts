import { type Clock, DAY, toInstant, toMs } from "../core/time.ts";
import type { DetectionAcross, OutsideWatch } from "../detect/across.ts";
import type { DetectionOptions } from "../detect/detection.ts";
import type { Detection, Expectation, Signal, SubjectHealth } from "../detect/signal.ts";
import { pastExpectations, signalsSince } from "../incidents/store.ts";
import { isShared, type StateDatabase } from "../state/database.ts";

type Build = (history: Pick<DetectionOptions, "past" | "expectations">) => DetectionAcross;
type Progress = Pick<Detection, "through" | "health">;

interface Findings {
  readonly through: number;
  readonly health: readonly SubjectHealth[];
}

interface Bulletin extends Findings {
  readonly outside: readonly (Findings & { readonly name: string })[];
}

const NAME = "detection";

/**
 * Detection folds on one replica, which posts how far it has got and each subject's health for the others.
 * A replica that takes it over builds the fold afresh, as after a restart.
 */
export class SharedDetection implements Detection {
  readonly #db: StateDatabase;
  readonly #clock: Clock;
  readonly #build: Build;
  readonly #expected = new Map<string, Expectation>();
  #fold: DetectionAcross | undefined;
  #hasCaughtUp = false;
  #bulletin: Bulletin = { through: 0, health: [], outside: [] };
  #version = "";

  constructor(db: StateDatabase, clock: Clock, build: Build) {
    this.#db = db;
    this.#clock = clock;
    this.#build = build;
  }

  async takeOver(): Promise<readonly OutsideWatch[]> {
    const past = await signalsSince(this.#db, toInstant(this.#clock() - DAY));
    for (const expectation of await pastExpectations(this.#db)) this.expect(expectation);
    const expectations = [...this.#expected.values()].sort((a, b) => toMs(a.at) - toMs(b.at));
    this.#fold = this.#build({ past, expectations });
    return this.#fold.outside;
  }

  handOn(): void {
    this.#fold = undefined;
    this.#hasCaughtUp = false;
  }

  isHere(): boolean {
    return this.#fold !== undefined;
  }

  /** Whether `through` can be relied on: it is from a fold that runs here, or is no earlier than `expected`. */
  isCurrent(expected: number): boolean {
    return this.#hasCaughtUp || this.through() >= expected;
  }

  get outside(): readonly (Pick<OutsideWatch, "name" | "advance"> & { readonly fold: Progress })[] {
    return (
      this.#fold?.outside ??
      this.#bulletin.outside.map(({ name, through, health }) => ({
        name,
        fold: { through: () => through, health: () => health },
        advance: async () => {},
      }))
    );
  }

  async advance(now: number): Promise<void> {
    const fold = this.#here();
    await fold.advance(now);
    this.#hasCaughtUp = fold === this.#fold;
    if (isShared(this.#db)) await this.#post(fold);
  }

  async readBulletin(): Promise<void> {
    if (this.#hasCaughtUp || !isShared(this.#db)) return;
    const known = this.#version;
    const query = this.#db.selectFrom("bulletins").selectAll().where("name", "=", NAME);
    const row = await query.where("version", "!=", known).executeTakeFirst();
    if (!row) return;
    const bulletin: Bulletin = JSON.parse(row.data);
    // Of two reads at once, the earlier may answer last.
    if (known === this.#version || bulletin.through > this.#bulletin.through)
      [this.#version, this.#bulletin] = [row.version, bulletin];
  }

  firing(): readonly Signal[] {
    return this.#here().firing();
  }

  lapsed(): ReadonlySet<string> {
    return this.#here().lapsed();
  }

  health(): readonly SubjectHealth[] {
    return (this.#hasCaughtUp && this.#fold?.health()) || this.#bulletin.health;
  }

  through(): number {
    return (this.#hasCaughtUp && this.#fold?.through()) || this.#bulletin.through;
  }

  /** It is heard from the command and again from the journal, and counts once. */
  expect(expectation: Expectation): void {
    const key = `${expectation.at} ${expectation.signalKey}`;
    if (this.#expected.has(key)) return;
    this.#expected.set(key, expectation);
    this.#fold?.expect(expectation);
  }

  /** To answer that nothing is firing would clear every signal. */
  #here(): DetectionAcross {
    if (!this.#fold) throw new Error("Detection runs on another replica.");
    return this.#fold;
  }

  async #post(fold: DetectionAcross): Promise<void> {
    const version = [fold, ...fold.outside.map((one) => one.fold)].map((one) => one.through()).join();
    if (version === this.#version) return;
    const findingsOf = (one: Progress): Findings => ({ through: one.through(), health: one.health() });
    const outside = fold.outside.map((one) => ({ name: one.name, ...findingsOf(one.fold) }));
    const bulletin = { ...findingsOf(fold), outside };
    const row = { version, data: JSON.stringify(bulletin) };
    await this.#db
      .insertInto("bulletins")
      .values({ name: NAME, ...row })
      .onConflict((conflict) => conflict.column("name").doUpdateSet(row))
      .execute();
    [this.#version, this.#bulletin] = [version, bulletin];
  }
}
