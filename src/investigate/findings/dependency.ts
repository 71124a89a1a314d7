import type { Scene } from "../scene.ts";
import type { Finding } from "./finding.ts";
import { symptomsOfOperation } from "./request-symptoms.ts";

/** A database or outside API that sends nothing itself. Nothing below it can be seen, so its symptoms are its own. */
export function dependency(scene: Scene): Finding[] {
  return scene
    .all("requests")
    .filter((series) => scene.isDependency(series))
    .flatMap((series) => symptomsOfOperation(series, scene))
    .map((symptom) => ({
      ...symptom,
      kind: "dependency",
      text: `${symptom.text.slice(0, -1)}, as its callers measured it.`,
    }));
}
