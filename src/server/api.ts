import type { IncomingMessage, ServerResponse } from "node:http";
import type { FastifyBaseLogger, FastifyInstance, RawServerDefault } from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import { z } from "zod";
import type { Principal } from "../access/principal.ts";
import type { Role } from "../access/roles.ts";
import type { Config } from "../config/schema.ts";

/** What every file of routes shares. */

export type Api = FastifyInstance<
  RawServerDefault,
  IncomingMessage,
  ServerResponse,
  FastifyBaseLogger,
  ZodTypeProvider
>;

declare module "fastify" {
  interface FastifyRequest {
    principal: Principal;
  }
  interface FastifyContextConfig {
    /** The least role that may call the route. One that does not say is for administrators. */
    allow?: Role | "anyone";
  }
}

export const byId = z.object({ id: z.string() });

export const paging = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.coerce.number({ error: "expected the nextCursor of an earlier page" }).int().min(0).optional(),
});

export const note = z.string().trim().min(1).max(2000);

export const personName = z.string().trim().min(1).max(100);

/** A misspelt team would be found out only when its approval was needed. */
export function teamsIn({ notifications }: Config): z.ZodOptional<z.ZodArray<z.ZodString>> {
  const names = notifications?.teams.map(({ name }) => name) ?? [];
  const mend = names.length > 0 ? `use one of ${names.join(", ")}` : "it lists none";
  const error = ({ input }: { input: unknown }): string => `"${input}" is not under notifications.teams; ${mend}`;
  const team = z.string().trim();
  return z.array(team.refine((name) => names.includes(name), { error })).optional();
}

/** For a body whose fields are all optional, so that a bare POST works. */
export function optionalBody<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((body) => body ?? {}, z.strictObject(shape));
}

export const isForGuard = ({ url }: { readonly url: string }): boolean => url.startsWith("/api/v1/guard/");
