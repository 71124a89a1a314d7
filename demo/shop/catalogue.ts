import { z } from "zod";
import { failure, ok, type Reply, type Routes } from "./router.ts";
import { work } from "./service.ts";

export const SKUS = Array.from({ length: 20 }, (_, index) => `sku-${index}`);

const RESTOCKS_KEPT = 5000;

const sku = z.enum(SKUS);
const priceRequest = z.object({ sku, price: z.number().nonnegative() });
const restockRequest = z.object({ sku, units: z.int().positive() });
const cancelRequest = z.object({ id: z.int() });

export function listPrice(name: string): number {
  return 20 + 2 * SKUS.indexOf(name);
}

/** Prices and stock on order. The agents use `routes`, and Nightdesk's undos use `admin`. */
export function createCatalogue(): { routes: Routes; admin: Routes; state(): object } {
  const prices = new Map(SKUS.map((name) => [name, listPrice(name)]));
  const restocks = new Map<number, number>();
  let lastRestock = 0;

  function setPrice(body: unknown): Reply {
    const request = priceRequest.parse(body);
    const previous = prices.get(request.sku);
    prices.set(request.sku, request.price);
    return ok({ ...request, previous });
  }

  function restock(body: unknown): Reply {
    const { units } = restockRequest.parse(body);
    lastRestock += 1;
    restocks.set(lastRestock, units);
    restocks.delete(lastRestock - RESTOCKS_KEPT);
    return { status: 201, body: { id: lastRestock, cost: units * 4 } };
  }

  return {
    routes: {
      "POST /prices": ({ body }) => work(20).then(() => setPrice(body)),
      "POST /restocks": ({ body }) => work(20).then(() => restock(body)),
    },
    admin: {
      "POST /admin/price": ({ body }) => setPrice(body),
      "POST /admin/cancel-restock": ({ body }) =>
        restocks.delete(cancelRequest.parse(body).id) ? ok({}) : failure(404, "There is no such restock."),
    },
    state: () => ({ lowestPrice: Math.min(...prices.values()), largestRestock: Math.max(0, ...restocks.values()) }),
  };
}
