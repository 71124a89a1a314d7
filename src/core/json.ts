export type Json = string | number | boolean | null | readonly Json[] | JsonObject;

export interface JsonObject {
  readonly [key: string]: Json;
}

/** Bounds what parsing JSON text would build, by its brackets and commas. "{}," takes twenty times its size in memory. */
export function valuesAtMost(text: Uint8Array): number {
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const byte = text[at];
    if (byte === 0x2c || byte === 0x5b || byte === 0x7b) values++;
  }
  return values;
}
