import { hash, randomBytes } from "node:crypto";
import type { Tables } from "./tables.ts";

export type EventRow = Tables["events"];

/** The end of the chain. Its hash stands for every entry up to that position. */
export type Head = Pick<EventRow, "position" | "hash">;

export const EMPTY_HEAD: Head = { position: 0, hash: "0".repeat(64) };

export function digestWith(salt: string, data: string): string {
  return hash("sha256", salt + data);
}

/** The salt goes when the data does, so that an erased value cannot be found by trying guesses on its digest. */
export function salted(data: string): Pick<EventRow, "data" | "salt" | "digest"> {
  const salt = randomBytes(16).toString("hex");
  return { data, salt, digest: digestWith(salt, data) };
}

/** It covers the digest and not the data, so the chain outlasts an erasure. */
export function linkOf(previous: string, row: Omit<EventRow, "data" | "salt" | "hash" | "erased_by">): string {
  const { position, stream, seq, type, at, actor, digest } = row;
  // A database stores half of a surrogate pair as UTF-8 does, and the hash must be of what it gives back.
  const texts = [stream, type, at, actor].map((text) => Buffer.from(text).toString());
  return hash("sha256", JSON.stringify([previous, position, seq, ...texts, digest]));
}
