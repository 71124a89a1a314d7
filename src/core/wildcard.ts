/** `*` stands for any text, and letter case is ignored. */
export function matches(pattern: string, text: string): boolean {
  const literals = pattern.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`, "is").test(text);
}
