import { MessageChannel } from "node:worker_threads";

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees the memory of bytes that nothing will read again, by sending it to a closed port. The collector waits for tens
 * of megabytes of them, and then goes through the whole heap. A view of a larger buffer is left alone.
 */
export function free(views: readonly Uint8Array[]): void {
  const whole = views.filter(({ length, buffer }) => length >= 16 * 1024 && length === buffer.byteLength);
  if (whole.length > 0)
    nowhere.postMessage(
      null,
      whole.map(({ buffer }) => buffer as ArrayBuffer),
    );
}
