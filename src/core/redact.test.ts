import fc from "fast-check";
import { expect, test } from "vitest";
import { formatDuration, formatNumber } from "./format.ts";
import { createRedactor, redactJson, withoutPersonalData } from "./redact.ts";

const hideSecrets = createRedactor(["known-secret-value"]);
const redact = (text: string) => withoutPersonalData(hideSecrets(text));

test.each([
  ["saw known-secret-value", "saw [redacted]"],
  ["postgres://app:s3cret@db/orders", "postgres://app:[redacted]@db/orders"],
  ["Authorization: Bearer abc123def456", "Authorization: Bearer [redacted]"],
  ["SECRET_KEY=hunter2 passphrase: opensesame", "SECRET_KEY=[redacted] passphrase: [redacted]"],
  ['{"credentials": "ada:pw"} AccountKey=c2VjcmV0;x', '{"credentials": "[redacted]"} AccountKey=[redacted];x'],
  ["Cookie: sid=abc; theme=dark", "Cookie: [redacted]"],
  ["GET /u?to=ada%40example.com failed", "GET /u?to=[email] failed"],
  ["Ada.L+shop@mail.example.co.uk.", "[email]."],
  ["card 4111-1111-1111-1111 and 378282246310005", "card [card] and [card]"],
  ["to GB82 WEST 1234 5698 7654 32", "to [account]"],
  ["ssn 078-05-1120", "ssn [id number]"],
  ["call +44 20 7946 0958 or (202) 555-0143", "call [phone] or [phone]"],
  ["from 203.0.113.9:443 and 2001:db8::7", "from [address]:443 and [address]"],
  ['{"customer_name": "Ada Lovelace", "total": 12}', '{"customer_name": "[redacted]", "total": 12}'],
])("hides %s", (text, expected) => expect(redact(text)).toBe(expected));

test.each([
  "10.0.3.7 refused the connection",
  "payments went from version 1.2.3.4 to 2.0.0",
  "lodash@4.17.21 at 2027-03-01T12:20:00.000Z, +02:00",
  "input_tokens: 1200",
  "emailservice: POST /send failed",
])("keeps %s", (text) => expect(redact(text)).toBe(text));

test("keeps every id, time and formatted number", () => {
  const hex = (length: number) =>
    fc.string({ unit: fc.constantFrom(..."0123456789abcdef"), minLength: length, maxLength: length });
  const value = fc.double({ min: 0, max: 1e16, noNaN: true });
  const times = fc.integer({ min: 1e12, max: 1.99e12 });
  fc.assert(
    fc.property(hex(12), hex(32), value, times, (id, trace, number, time) => {
      const text = `ev-${id} ${trace} rose to ${formatNumber(number)} in ${formatDuration(number)} at ${time}`;
      expect(redact(text)).toBe(text);
    }),
    { seed: 3, numRuns: 500 },
  );
});

test("a field's name hides its value, of any type", () => {
  const value = {
    auth: { token: { id: 7 }, pin_password: 1234 },
    email: "x",
    tokens: 5,
    version: "8.8.8.8",
    list: ["8.8.8.8"],
  };
  expect(redactJson(value, redact)).toEqual({
    auth: { token: "[redacted]", pin_password: "[redacted]" },
    email: "[redacted]",
    tokens: 5,
    version: "8.8.8.8",
    list: ["[address]"],
  });
});
