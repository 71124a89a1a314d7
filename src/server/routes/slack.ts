import type { FastifyRequest } from "fastify";
import type { Nightdesk } from "../../nightdesk.ts";
import type { Api } from "../api.ts";

export function slackRoutes(api: Api, { notifier }: Nightdesk): void {
  api.register(async (signed) => {
    signed.removeAllContentTypeParsers();
    signed.addContentTypeParser("*", { parseAs: "buffer" }, (_, body, done) => done(null, body));
    signed.post(
      "/slack/interactions",
      { config: { allow: "anyone" }, schema: { summary: "Receive a press in Slack, with Slack's signature" } },
      async ({ headers, body }: FastifyRequest<{ Body: Buffer | undefined }>, reply) =>
        reply.send(await notifier.hearSlack(headers, body ?? Buffer.of())),
    );
  });
}
