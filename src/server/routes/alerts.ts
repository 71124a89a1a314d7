import { setImmediate } from "node:timers/promises";
import type { FastifyRequest } from "fastify";
import { parseNotification, partsOf } from "../../alerts/alertmanager.ts";
import { checkSignature } from "../../alerts/grafana-signature.ts";
import { MIB } from "../../core/bytes.ts";
import { Refusal } from "../../core/errors.ts";
import { isTooDeep } from "../../core/json.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { parseProblem } from "../../sources/dynatrace/webhook.ts";
import type { Api } from "../api.ts";
import { admit } from "../auth.ts";
import { nestedTooDeep } from "../limits/requests.ts";

/** Alertmanager never sends a refused message again, so this is ample: some 30,000 alerts. */
const bodyLimit = 32 * MIB;

type Webhook = FastifyRequest<{ Body: Buffer | undefined }>;

export function alertRoutes(api: Api, { desk, config, credentials, clock }: Nightdesk): void {
  async function receive(vendor: string, body: Buffer | undefined): Promise<{ accepted: number }> {
    let accepted = 0;
    for (const part of partsOf(jsonIn(body))) {
      const { alerts, ended } = parseNotification(vendor, part);
      await desk.alerts.receive(alerts, ended);
      accepted += alerts.length;
      await setImmediate();
    }
    return { accepted };
  }
  const signingOf = ({ headers }: FastifyRequest): typeof config.grafana =>
    config.grafana && headers[config.grafana.header] !== undefined ? config.grafana : undefined;

  api.register(async (webhooks) => {
    // A signature is of the bytes as they were sent.
    webhooks.removeAllContentTypeParsers();
    webhooks.addContentTypeParser("*", { parseAs: "buffer" }, (_, body, done) => done(null, body));

    webhooks.post(
      "/alerts/alertmanager",
      { config: { allow: "ingest" }, bodyLimit, schema: { summary: "Receive Alertmanager's webhook" } },
      ({ body }: Webhook) => receive("Alertmanager", body),
    );

    webhooks.post(
      "/alerts/dynatrace",
      { config: { allow: "ingest" }, bodyLimit, schema: { summary: "Receive a Dynatrace problem" } },
      async ({ body }: Webhook) => {
        const alerts = parseProblem(jsonIn(body));
        await desk.alerts.receive(alerts);
        return { accepted: alerts.length };
      },
    );

    webhooks.post(
      "/alerts/grafana",
      {
        config: { allow: "anyone" },
        bodyLimit,
        schema: { summary: "Receive Grafana's webhook, with a token or Grafana's signature" },
        onRequest: async (request) => void (signingOf(request) ?? (await admit(credentials, request, "ingest"))),
      },
      (request: Webhook) => {
        const signing = signingOf(request);
        if (signing) checkSignature(signing, request.headers, request.body ?? Buffer.of(), clock());
        return receive("Grafana", request.body);
      },
    );
  });
}

function jsonIn(body: Buffer | undefined): unknown {
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(body));
  } catch {
    throw new Refusal("invalid", "The body is not JSON. Remove any custom payload template from the receiver.");
  }
  if (isTooDeep(json)) throw nestedTooDeep();
  return json;
}
