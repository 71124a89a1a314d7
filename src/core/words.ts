/** The words of a name or a sentence, in lower case and the singular, so that "PaymentService" meets "payments". */
export function stemsOf(text: string): string[] {
  const words = text
    .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ")
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u);
  return words
    .map((word) => word.replace(/(?<=...)(?:service|svc)$/, "").replace(/(?<=..[^s])s$/, ""))
    .filter((word) => word.length > 2);
}
