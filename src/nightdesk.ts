import { EventEmitter } from "node:events";
import { Credentials } from "./access/credentials.ts";
import { type FixedTokens, revokeReplacedTokens } from "./access/fixed-tokens.ts";
import { withoutAgentWork } from "./agents/conduct/own-work.ts";
import { ConductWatch } from "./agents/conduct/watch.ts";
import { Guard } from "./agents/guard/guard.ts";
import { Filler } from "./agents/ledger/filler.ts";
import { withAgents } from "./agents/ledger/source.ts";
import { recordConfiguration } from "./audit/configuration.ts";
import type { Config } from "./config/schema.ts";
import type { Connection } from "./connections/connection.ts";
import { lagOf, startFeeds } from "./connections/feeds.ts";
import { openIntegrations } from "./connections/integrations.ts";
import { randomId } from "./core/digest.ts";
import { messageOf } from "./core/errors.ts";
import { createRedactor, type Redact } from "./core/redact.ts";
import type { Clock } from "./core/time.ts";
import { Keeper } from "./data/keeper.ts";
import { DetectionAcross } from "./detect/across.ts";
import { Health } from "./health/health.ts";
import { Desk } from "./incidents/desk.ts";
import { pastIncidentsIn } from "./incidents/past/past.ts";
import { type Archive, ownArchive } from "./incidents/past/similar.ts";
import { Lookups } from "./investigate/lookups/lookups.ts";
import { type Models, openModels } from "./investigate/model/models.ts";
import { keysIn } from "./investigate/model/providers.ts";
import type { Environment } from "./investigate/model/settings.ts";
import { type Notifier, openNotifier } from "./notify/notifier.ts";
import { otlpEndpoint, ownStore } from "./observe/destinations.ts";
import { startObserver } from "./observe/observer.ts";
import { withoutOwnTelemetry } from "./observe/unseen.ts";
import { Maintenance } from "./policy/maintenance.ts";
import { notingUnvouched } from "./policy/unvouched.ts";
import { startPulse, startWatching } from "./pulse.ts";
import { SharedDetection } from "./replicas/detection.ts";
import { followOthers } from "./replicas/news.ts";
import type { Replicas } from "./replicas/replicas.ts";
import { combine, impatient } from "./sources/combined.ts";
import type { Source } from "./sources/source.ts";
import { countersIn } from "./state/cursors.ts";
import { isShared } from "./state/database.ts";
import type { Journal } from "./state/journal.ts";
import { secretsOfDatabase } from "./state/location.ts";
import { openStores } from "./stores.ts";
import type { TelemetryStore } from "./telemetry/store.ts";

export interface NightdeskOptions {
  readonly dataDir: string;
  readonly config: Config;
  readonly tokens: FixedTokens;
  /** Names the model and holds its key. Without it there is none. */
  readonly environment?: Environment;
  readonly clock: Clock;
  log(message: string): void;
}

/** A running Nightdesk, less its ports. */
export interface Nightdesk {
  readonly config: Config;
  readonly clock: Clock;
  readonly redact: Redact;
  readonly telemetry: TelemetryStore;
  /** Where telemetry from outside goes in. */
  readonly receiver: Pick<TelemetryStore, "ingest">;
  readonly health: Health;
  /** Our own telemetry and that of outside sources, with the agents of the ledger. */
  readonly source: Source;
  /** The same for subjects and edges, without waiting on a vendor that is slow. */
  readonly atHand: Source;
  readonly connections: readonly Connection[];
  readonly filler: Filler;
  readonly keeper: Keeper;
  readonly guard: Guard;
  readonly journal: Journal;
  readonly replicas: Replicas;
  readonly detection: SharedDetection;
  readonly conduct: ConductWatch;
  readonly maintenance: Maintenance;
  readonly desk: Desk;
  readonly notifier: Notifier;
  /** Where similar incidents are looked for. */
  readonly archives: readonly Archive[];
  readonly models?: Models;
  readonly credentials: Credentials;
  /** Emits "tick" each time that a bucket has been folded in. */
  readonly ticks: EventEmitter<{ tick: [] }>;
  onError(error: unknown): void;
  /** Lets running steps end, then closes the stores. */
  close(): Promise<void>;
}

/** The one place where the parts are put together. */
export async function startNightdesk(options: NightdeskOptions): Promise<Nightdesk> {
  const { dataDir, tokens, environment = {}, clock, log } = options;
  const given = [...Object.values(tokens), options.config.sso?.clientSecret, ...keysIn(environment)].filter(
    (secret) => secret !== undefined,
  );
  const config = {
    ...options.config,
    secrets: [...options.config.secrets, ...given, ...secretsOfDatabase(environment)],
  };
  const redact = createRedactor(config.secrets);
  const onError = (error: unknown): void => log(redact(messageOf(error)));
  const basics = { config, environment, clock, redact, onError };
  const models = await openModels(basics);

  const { bucket: bucketMs, lateness: latenessMs } = config.detection;
  const { journal, store, telemetry, replicas, close: closeStores } = await openStores(dataDir, basics);
  const { db } = journal;
  try {
    const credentials = new Credentials(journal, tokens, clock);
    const common = { ...basics, journal, telemetry, replicas, newId: randomId };
    await recordConfiguration({ ...common, tokens, model: environment.NIGHTDESK_MODEL });
    await revokeReplacedTokens(journal, tokens, clock);

    // Sources.
    const integrations = await openIntegrations({ ...basics, counters: countersIn(journal) });
    const together = (outside: typeof integrations.sources): Source =>
      withAgents(withoutOwnTelemetry(combine(telemetry, outside, bucketMs)), db);
    const source = together(integrations.sources);

    // Agents.
    const filler = new Filler({ ...common, cursor: `spans of ${telemetry.id}` });
    const conduct = new ConductWatch({ db, bucketMs });
    const guard = new Guard({ ...common, fleet: conduct.fleet });
    const keeper = new Keeper({ ...common, filler }, dataDir);
    await keeper.tidy();

    // Detection.
    const maintenance = await Maintenance.load(journal, config.detection.maintenance);
    const watched = {
      source: withoutAgentWork(withoutOwnTelemetry(telemetry)),
      settings: config.detection,
      inMaintenance: maintenance.covers,
    };
    const detection = new SharedDetection(
      db,
      clock,
      (history) => new DetectionAcross({ ...watched, ...history }, integrations.sources),
    );

    const health = new Health({ ...common, store, detection, maintenance, elapsed: () => performance.now() });
    const { watchdog } = health;

    // Incidents.
    const lookups = new Lookups(config.lookups, redact, pastIncidentsIn(db), integrations.advisers);
    const atHand = together(integrations.sources.map(impatient));
    const workers = { source, atHand, models, guard, detection, conduct };
    const desk = new Desk({
      ...common,
      ...workers,
      lookups,
      operations: integrations.operations,
      steps: replicas.steps,
      supervise: health.supervise,
      progress: {
        refresh: () => detection.readBulletin(),
        isCurrent: () => detection.isCurrent(clock() - latenessMs - 2 * bucketMs),
      },
      lagMs: lagOf(integrations),
      inMaintenance: maintenance.covers,
    });
    const notifier = await openNotifier(integrations.outlets[0], { ...common, desk, watchdog });
    const parts = {
      ...common,
      ...workers,
      receiver: health.receiving(notingUnvouched(common)),
      health,
      credentials,
      filler,
      keeper,
      maintenance,
      desk,
      notifier,
      connections: integrations.connections,
      archives: [ownArchive(db), ...integrations.archives],
      ticks: new EventEmitter<{ tick: [] }>().setMaxListeners(0),
    };

    // Loops. Steps read how far detection has got, so it catches up before any of them runs.
    const { duties } = replicas;
    const closing = new AbortController();
    const hearing = isShared(db) ? [await followOthers(parts, closing.signal)] : [];
    const watching = startWatching(parts, closing);
    await duties.claim();
    const feeds = [watching, startFeeds(integrations, { ...common, alerts: desk.alerts, duties, watchdog, closing })];
    const exported = config.export ? [otlpEndpoint(config.export)] : [];
    const observed = {
      ...common,
      incidents: desk.incidents,
      destinations: [ownStore(store), ...exported, ...integrations.destinations] as const,
      backends: [...integrations.backends, { name: "local", source: telemetry, lagMs: 0 }],
    };
    const loops = [
      ...hearing,
      ...health.start(),
      ...startPulse(parts, closing),
      duties.hold("notifications", () => [notifier.start()]),
      duties.hold("own telemetry", () => [startObserver(observed)]),
    ];
    await duties.claim();

    const close = async (): Promise<void> => {
      closing.abort();
      // These may be waiting on a vendor, until its connection closes.
      const fed = feeds.map((feed) => feed.stop());
      await Promise.all(loops.map((loop) => loop.stop()));
      models?.close();
      await desk.idle();
      await lookups.close();
      await integrations.close();
      await Promise.all(fed);
      // What it has learned lately is all that a full disk can lose here.
      await guard.close().catch(onError);
      await closeStores();
    };
    return { ...parts, close };
  } catch (error) {
    await closeStores();
    throw error;
  }
}
