import { EventEmitter } from "node:events";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Credentials, type FixedTokens } from "./access/credentials.ts";
import { withoutAgentWork } from "./agents/conduct/own-work.ts";
import { ConductWatch } from "./agents/conduct/watch.ts";
import { Guard } from "./agents/guard/guard.ts";
import { Filler } from "./agents/ledger/filler.ts";
import { withAgents } from "./agents/ledger/source.ts";
import type { Config } from "./config/schema.ts";
import type { Connection } from "./connections/connection.ts";
import { lagOf, startFeeds } from "./connections/feeds.ts";
import { openIntegrations } from "./connections/integrations.ts";
import { randomId } from "./core/digest.ts";
import { messageOf, Refusal } from "./core/errors.ts";
import { createRedactor, type Redact } from "./core/redact.ts";
import { repeat } from "./core/repeat.ts";
import { type Clock, DAY, SECOND, toInstant } from "./core/time.ts";
import { DetectionAcross } from "./detect/across.ts";
import { Desk } from "./incidents/desk.ts";
import { pastIncidentsIn } from "./incidents/past/past.ts";
import { type Archive, ownArchive } from "./incidents/past/similar.ts";
import { pastExpectations, signalsSince } from "./incidents/store.ts";
import { Lookups } from "./investigate/lookups/lookups.ts";
import { type Models, openModels } from "./investigate/model/models.ts";
import type { Environment } from "./investigate/model/settings.ts";
import { type Notifier, openNotifier } from "./notify/notifier.ts";
import { otlpEndpoint, ownStore } from "./observe/destinations.ts";
import { startObserver } from "./observe/observer.ts";
import { withoutOwnTelemetry } from "./observe/unseen.ts";
import { Maintenance } from "./policy/maintenance.ts";
import { combine, impatient } from "./sources/combined.ts";
import type { Source } from "./sources/source.ts";
import { countersIn } from "./state/cursors.ts";
import { openState } from "./state/database.ts";
import { Journal } from "./state/journal.ts";
import { openTelemetryStore } from "./telemetry/duckdb/open.ts";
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
  /** Our own telemetry and that of outside sources, with the agents of the ledger. */
  readonly source: Source;
  readonly connections: readonly Connection[];
  readonly filler: Filler;
  readonly guard: Guard;
  readonly journal: Journal;
  readonly detection: DetectionAcross;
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

const PULSE_MS = SECOND / 2;

/** The one place where the parts are put together. */
export async function startNightdesk({
  dataDir,
  config,
  tokens,
  environment = {},
  clock,
  log,
}: NightdeskOptions): Promise<Nightdesk> {
  const secrets = [...config.secrets, ...Object.values(tokens).filter((token) => token !== undefined)];
  const redact = createRedactor(secrets);
  const onError = (error: unknown): void => log(redact(messageOf(error)));
  const models = await openModels({ environment, config: { ...config, secrets }, clock });
  await mkdir(dataDir, { recursive: true, mode: 0o700 }).catch((error) => {
    throw new Refusal("invalid", `Cannot use ${dataDir} as the data folder: ${messageOf(error)}`);
  });

  // Telemetry opens first: its lock keeps a second server from touching the journal.
  const { bucket: bucketMs, lateness: latenessMs } = config.detection;
  const telemetry = await openTelemetryStore({
    directory: dataDir,
    bucketMs,
    latenessMs,
    retention: config.retention,
    clock,
  });
  try {
    const db = await openState(join(dataDir, "state.sqlite"));
    const credentials = new Credentials(db, tokens, clock);
    const journal = new Journal(db);
    const integrations = await openIntegrations({ config, environment, clock, redact, counters: countersIn(journal) });
    const together = (outside: typeof integrations.sources): Source =>
      withAgents(withoutOwnTelemetry(combine(telemetry, outside, bucketMs)), db);
    const source = together(integrations.sources);
    const filler = new Filler({ journal, telemetry, config, clock });
    const expectations = await pastExpectations(db);
    const conduct = new ConductWatch({ db, bucketMs });
    const guard = new Guard({ journal, config, fleet: conduct.fleet, clock, newId: randomId });
    const past = await signalsSince(db, toInstant(clock() - DAY));
    const maintenance = await Maintenance.load(journal, config.detection.maintenance);
    const inMaintenance = maintenance.covers;
    const detection = new DetectionAcross(
      {
        source: withoutAgentWork(withoutOwnTelemetry(telemetry)),
        settings: config.detection,
        expectations,
        past,
        inMaintenance,
      },
      integrations.sources,
    );
    const lookups = new Lookups(config.lookups, redact, pastIncidentsIn(db), integrations.advisers);
    const desk = new Desk({
      models,
      lookups,
      journal,
      source,
      lagMs: lagOf(integrations),
      atHand: together(integrations.sources.map(impatient)),
      guard,
      detection,
      conduct,
      inMaintenance,
      config: { ...config, secrets },
      clock,
      newId: randomId,
      onError,
    });
    const notifier = await openNotifier(integrations.outlets[0], { journal, desk, clock, onError });
    const ticks = new EventEmitter<{ tick: [] }>().setMaxListeners(0);

    // Steps read how far detection has got, so it catches up before any of them runs.
    await desk.watch();
    const watch = async (): Promise<void> => {
      const before = detection.through();
      await desk.watch();
      if (detection.through() === before) return;
      await desk.wake();
      ticks.emit("tick");
    };
    const closing = new AbortController();
    const feeds = startFeeds(integrations, {
      journal,
      config,
      clock,
      alerts: desk.alerts,
      watches: detection.outside,
      closing,
      onError,
    });
    const loops = [
      repeat(() => filler.fill(closing), PULSE_MS / 2, onError),
      repeat(() => guard.sweep(), PULSE_MS, onError),
      repeat(watch, PULSE_MS, onError),
      repeat(() => desk.alerts.watchAndRest(), PULSE_MS / 2, onError),
      repeat(() => desk.watchReports(), PULSE_MS, onError),
      repeat(() => desk.wake(), PULSE_MS, onError),
      notifier.start(),
      startObserver({
        journal,
        incidents: desk.incidents,
        destinations: [
          ownStore(telemetry),
          ...(config.export ? [otlpEndpoint(config.export)] : []),
          ...integrations.destinations,
        ],
        backends: [...integrations.backends, { name: "local", source: telemetry, lagMs: 0 }],
        redact,
        clock,
        onError,
      }),
    ];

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
      await guard.close();
      await telemetry.close();
      await db.destroy();
    };
    return {
      config,
      clock,
      redact,
      telemetry,
      source,
      connections: integrations.connections,
      filler,
      guard,
      journal,
      detection,
      conduct,
      maintenance,
      desk,
      notifier,
      archives: [ownArchive(db), ...integrations.archives],
      models,
      credentials,
      ticks,
      onError,
      close,
    };
  } catch (error) {
    await telemetry.close();
    throw error;
  }
}
