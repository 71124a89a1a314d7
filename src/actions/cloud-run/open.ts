import type { Check } from "../../connections/connection.ts";
import type { Integration, IntegrationContext } from "../../connections/integrations.ts";
import { messageOf } from "../../core/errors.ts";
import { explainGoogle, googleCredential } from "../../core/google.ts";
import { VendorApi } from "../../sources/vendor-api.ts";
import type { Operation } from "../target.ts";
import { rollback } from "./rollback.ts";
import { scale } from "./scale.ts";
import { ServiceHandle } from "./service.ts";

const SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const REMEDIES = {
  403: " Grant that permission to Nightdesk's service account.",
  404: " Check the action's project, region and service.",
};

export async function openCloudRun({
  config,
  environment,
  clock,
}: IntegrationContext): Promise<Integration | undefined> {
  const api = new VendorApi(clock, explainGoogle(REMEDIES));
  const uses = config.actions.flatMap(({ name, target, cloudRun }) => {
    if (!cloudRun) return [];
    const credential = googleCredential(cloudRun.project, SCOPE, environment.GOOGLE_APPLICATION_CREDENTIALS);
    const handle = new ServiceHandle(cloudRun, cloudRun.service ?? target.subject, api, credential);
    return [{ name, handle, operation: cloudRun.do === "scale" ? scale(handle, cloudRun) : rollback(handle) }];
  });
  if (uses.length === 0) return undefined;
  return {
    connections: [
      { name: "Cloud Run", role: "target", check: () => Promise.all(uses.map(check)), state: () => api.state() },
    ],
    operations: Object.fromEntries(uses.map(({ name, operation }) => [name, operation])),
  };
}

/** Reads what the action reads, and has the present traffic validated as an update, which changes nothing. */
async function check(use: { name: string; handle: ServiceHandle; operation: Operation }): Promise<Check> {
  const { name, handle, operation } = use;
  try {
    await operation.look();
    const service = await handle.read();
    const { reason } = await handle.update({ mask: "traffic", fields: { traffic: service.traffic } }, service, true);
    if (reason !== undefined) throw new Error(reason);
    return { outcome: "ok", text: `${name} found ${handle.name}, and may change it.` };
  } catch (error) {
    return { outcome: "failed", text: `${name} cannot run: ${messageOf(error)}` };
  }
}
