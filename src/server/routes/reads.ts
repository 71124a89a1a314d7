import { getEvidence } from "../../investigate/evidence-store.ts";
import { READS, type ReadInput, type ReadName } from "../../investigate/reads.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { type Api, byId } from "../api.ts";

export function readRoutes(api: Api, { journal, desk }: Nightdesk): void {
  api.get(
    "/evidence/:id",
    { config: { allow: "viewer" }, schema: { summary: "Get a stored query and its result", params: byId } },
    ({ params }) => getEvidence(journal.db, params.id),
  );

  for (const name of Object.keys(READS) as ReadName[]) {
    const { description: summary, input: body } = READS[name];
    // The reader parses the input itself, since evidence keeps it as it was given.
    api.post(
      `/reads/${name}`,
      { config: { allow: "viewer" }, schema: { summary, body }, validatorCompiler: () => () => true },
      async (request) => {
        return (await desk.newReader().read(name, request.body as ReadInput<ReadName>)).outcome;
      },
    );
  }
}
