import type { FixedTokens } from "../access/fixed-tokens.ts";
import { plainOf } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { NIGHTDESK } from "../core/actor.ts";
import { digestOf } from "../core/digest.ts";
import type { JsonObject } from "../core/json.ts";
import { type Redact, redactJson } from "../core/redact.ts";
import { type Clock, toInstant } from "../core/time.ts";
import { VERSION } from "../core/version.ts";
import { appendNext, type Journal, lastIn } from "../state/journal.ts";
import { CONFIGURATION, type ConfigurationEvent } from "./events.ts";

interface Effective {
  readonly journal: Journal;
  readonly config: Config;
  readonly tokens: FixedTokens;
  readonly model: string | undefined;
  readonly redact: Redact;
  readonly clock: Clock;
}

/** Records the policy that the server starts with, if it is not the one last recorded. */
export async function recordConfiguration({ journal, config, tokens, model, redact, clock }: Effective): Promise<void> {
  const fixedTokens = Object.entries(tokens).flatMap(([role, token]) => (token ? role : []));
  const surroundings = { version: VERSION, model: model ?? null, fixedTokens };
  // Secrets are left out first, so that no digest can be used to guess one. An action's own digest has them in.
  const actions = config.actions.map((action) => ({ ...action, definition: "" }));
  const settings = redactJson({ ...plainOf({ ...config, actions }), surroundings }, redact) as JsonObject;
  const sections = Object.fromEntries(Object.entries(settings).map(([name, section]) => [name, digestOf(section)]));
  const digest = digestOf(sections);
  const summary = redactJson({ ...surroundings, ...summaryOf(config) }, redact) as JsonObject;
  await journal.transact(async (db) => {
    const last = await lastIn<ConfigurationEvent>(db, CONFIGURATION);
    if (last?.digest === digest) return;
    const changed =
      last && Object.keys({ ...last.sections, ...sections }).filter((name) => last.sections[name] !== sections[name]);
    const event: ConfigurationEvent = { type: "configuration.changed", digest, sections, changed, summary };
    await appendNext(db, CONFIGURATION, event, { at: toInstant(clock()), actor: NIGHTDESK });
  });
}

/** What may be done, and to whom. Addresses and headers stay out, since they may hold a secret in any form. */
function summaryOf({ actions, autonomy, agents, guard, retention }: Config): JsonObject {
  return {
    actions: actions.map(({ name, target }) => `${name} on ${target.subject}`),
    autonomy: autonomy.map(({ name, mode }) => `${name}: ${mode}`),
    guard: guard.mode,
    agents: agents.map(({ name, mode, tools, budgets }) => ({
      name,
      mode: mode ?? guard.mode,
      tools: [...tools.keys()],
      budgets: budgets.map((budget) => budget.name),
    })),
    retention,
  };
}
