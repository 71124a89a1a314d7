import { Refusal } from "../core/errors.ts";
import type { Head } from "../state/chain.ts";

export function formatHead({ position, hash }: Head): string {
  return `${position}:${hash}`;
}

const HEAD = /(?<![\w:])(\d{1,15}):([\da-f]{64})(?!\w)/gi;

/** Every head in a text, so that a file to which one is added each day is checked whole. */
export function headsIn(text: string): Head[] {
  const heads = [...text.matchAll(HEAD)].map(([, position, hash = ""]) => ({
    position: Number(position),
    hash: hash.toLowerCase(),
  }));
  if (heads.length > 0) return heads;
  throw new Refusal("invalid", "Expected a head as `nightdesk audit head` prints it: POSITION:HASH.");
}
