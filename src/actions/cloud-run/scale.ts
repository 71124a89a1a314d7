import { scaledUp } from "../scaling.ts";
import type { Operation } from "../target.ts";
import { hasFailed, REPLACED, type ServiceHandle, type Update } from "./service.ts";
import type { CloudRunAction } from "./settings.ts";

const FIELDS = {
  maxInstanceCount: "maximum instances",
  minInstanceCount: "minimum instances",
  manualInstanceCount: "instances",
} as const;

type Values = { uid: string; field: keyof typeof FIELDS; from: number; instances: number };

/** The service's own setting. That of the template would make a new revision. */
function updateOf({ field, instances }: Values): Update {
  return { mask: `scaling.${field}`, fields: { scaling: { [field]: instances } } };
}

export function scale(handle: ServiceHandle, settings: CloudRunAction & { do: "scale" }): Operation<Values> {
  const automatic = settings.raise === "maxInstances" ? "maxInstanceCount" : "minInstanceCount";
  return {
    title: ({ field, from, instances }) => `Change the ${FIELDS[field]} of ${handle.name} from ${from} to ${instances}`,
    preview: (values) => handle.preview(updateOf(values)),
    async look() {
      const service = await handle.read();
      const { uid, scaling } = service;
      const revisionMax = service.template.scaling.maxInstanceCount;
      const field = scaling.scalingMode === "MANUAL" ? "manualInstanceCount" : automatic;
      const from = scaling[field];
      return {
        facts: { service: handle.name, uid, ...scaling, revisionMaxInstanceCount: revisionMax },
        plan() {
          if (field === "maxInstanceCount" && from === 0) throw new Error("it has no service-wide maximum to raise");
          const caps = { maxInstanceCount: [revisionMax], minInstanceCount: [revisionMax, scaling.maxInstanceCount] };
          const cap = Math.min(...(field === "manualInstanceCount" ? [] : caps[field]).filter((set) => set > 0));
          if (cap <= from) throw new Error(`another maximum, of the service or its revision, holds it to ${cap}`);
          const instances = Math.min(cap, scaledUp(from, settings));
          return { values: { uid, field, from, instances }, undo: { uid, field, from: instances, instances: from } };
        },
        obstacle(values) {
          if (uid !== values.uid) return REPLACED;
          return field === values.field && from === values.from ? undefined : `its ${FIELDS[field]} are at ${from}`;
        },
        isApplied: (values) => uid === values.uid && scaling[values.field] === values.instances && !hasFailed(service),
        write: (values) => handle.update(updateOf(values), service),
        confirm: () => handle.confirm(),
      };
    },
  };
}
