// The stand-in as a process of the demo.
import { z } from "zod";
import { createTenant } from "./tenant.ts";

const token = z.string().min(1).parse(process.env.DT_STAND_IN_TOKEN);
const { app } = createTenant({ tokens: new Map([[token, "all"]]), clock: Date.now, lagMs: 500 });

process.on("disconnect", () => process.exit());
process.send?.({ url: await app.listen({ host: "127.0.0.1", port: 0 }) });
