import type { Check } from "../../connections/connection.ts";
import type { Integration, IntegrationContext } from "../../connections/integrations.ts";
import { explainGoogle, googleCredential } from "../../core/google.ts";
import { describeSubject } from "../../core/subject.ts";
import { HOUR } from "../../core/time.ts";
import { VendorApi } from "../vendor-api.ts";
import { CloudLoggingSource } from "./source.ts";

const NAME = "Cloud Logging";
const SCOPE = "https://www.googleapis.com/auth/logging.read";

const REMEDIES = {
  403: " It needs roles/logging.viewer on cloudLogging.project.",
  404: " Check cloudLogging.project.",
};

export async function openCloudLogging(context: IntegrationContext): Promise<Integration | undefined> {
  const { config, environment, clock } = context;
  const settings = config.cloudLogging;
  if (!settings) return undefined;
  const api = new VendorApi(clock, explainGoogle(REMEDIES));
  const credential = googleCredential(settings.project, SCOPE, environment.GOOGLE_APPLICATION_CREDENTIALS);
  const reads = new CloudLoggingSource({ api, settings, naming: config.subjects, clock, credential });

  async function check(): Promise<Check[]> {
    const [line] = (await reads.logs({ from: clock() - HOUR, to: clock(), limit: 1 })).items;
    if (line) return [{ outcome: "ok", text: `Read a log line of ${describeSubject(line)}.` }];
    return [
      { outcome: "warning", text: "It answers, but no workload has logged in the last hour. Check the project." },
    ];
  }
  return {
    connections: [{ name: NAME, role: "source", check, state: () => api.state() }],
    // Polling in every bucket would use up the project's quota.
    sources: [{ name: NAME, reads, families: ["logs"], watched: [], lagMs: 0 }],
  };
}
