const MEMO_ENTRIES = 10_000;
const MEMO_KEY_LENGTH = 512;

/** Remembers results for the few names that senders repeat endlessly, in bounded memory. */
export function memoise<Result>(compute: (text: string) => Result, entries = MEMO_ENTRIES): (text: string) => Result {
  const results = new Map<string, Result>();
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    const result = compute(text);
    if (results.size >= entries) results.clear();
    if (text.length <= MEMO_KEY_LENGTH) results.set(text, result);
    return result;
  };
}
