import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Refusal } from "../../core/errors.ts";
import { MINUTE, toInstant } from "../../core/time.ts";
import { readWhen, zoneCalled } from "./when.ts";
import { readWho } from "./who.ts";

const NOW = "2027-03-01T13:30:00Z";
const when = (text: string, zone = "Europe/Paris", now = NOW) => {
  const read = readWhen(text, Date.parse(now), zoneCalled(zone));
  return read && toInstant(read.at).slice(5, 16);
};

describe("the time of a report", () => {
  test.each([
    ["checkout slow since 14:05", "03-01T13:05"],
    ["SINCE\u00a02:05\u202fPM.", "03-01T13:05"],
    ["since 2pm", "03-01T13:00"],
    ["since 14h05", "03-01T13:05"],
    ["since 14.05", "03-01T13:05"],
    ["since 9:15", "03-01T08:15"],
    ["since noon", "03-01T11:00"],
    ["since 13:05 UTC", "03-01T13:05"],
    ["since 14:05 CET", "03-01T13:05"],
    ["since 08:05 America/New_York", "03-01T13:05"],
    ["since 18:35 +05:30", "03-01T13:05"],
    ["at 2027-03-01T08:05:00.123-05:00", "03-01T13:05"],
    ["at 2027-02-27 14:05", "02-27T13:05"],
    ["yesterday at 23:10", "02-28T22:10"],
    ["deployed at 14:00, slow since 14:05", "03-01T13:05"],
    ["started 20 minutes ago", "03-01T13:10"],
    ["twenty-five mins ago", "03-01T13:05"],
    ["1h30m ago", "03-01T12:00"],
    ["1,5 hours ago", "03-01T12:00"],
    ["half an hour ago", "03-01T13:00"],
    ["slow for about the last 10 min", "03-01T13:20"],
    ["in the past hour", "03-01T12:30"],
    ["hangs for 30 seconds on db:5432 since 2.10.0, 500s on 10.0.0.1:80", undefined],
    ["slow since 14:05, takes 20 s, since 1.2.3", "03-01T13:05"],
  ])("%s", (text, expected) => expect(when(text)).toBe(expected));

  test("just after midnight, a late time is yesterday's", () => {
    expect(when("since 23:50", "UTC", "2027-03-02T00:10:00Z")).toBe("03-01T23:50");
  });

  test.each([
    ["since 2:05", /could be 1 Mar 02:05 .* or 1 Mar 14:05 .* am or pm/],
    ["since 16:05", /it is now 1 Mar 14:30 \(Europe\/Paris\). Check the time zone/],
    ["since 25:61", /"25:61" is not a time/],
    ["at 2027-02-30 10:00", /is not a time/],
    ["since 14:05 IST", /"IST" may mean several time zones/],
    ["at 14:00 or 14:10", /two times, "14:00" and "14:10"/],
    ["since this morning", /"this morning" does not name one moment/],
    ["since Friday 14:05", /"Friday" does not name one moment/],
    ["since 01/02 14:05", /"01\/02" does not name one moment/],
  ])("%s is refused", (text, message) => expect(() => when(text)).toThrow(message));

  test("a time that came twice is refused, and so is an unknown zone", () => {
    expect(() => when("since 02:30", "Europe/Paris", "2027-10-31T03:00:00Z")).toThrow(/came twice/);
    expect(() => when("now", "Mars/Olympus")).toThrow(/not a time zone/);
  });

  test("any text gives a past moment, none, or a refusal", () => {
    const words = "since at for ago 14:05 7 0:0 pm h min half an a yesterday UTC +02:00 2027-03-01 99 - last".split(
      " ",
    );
    const texts = fc.array(fc.constantFrom(...words, " ", " "), { maxLength: 8 });
    const now = Date.parse(NOW);
    const isSound = fc.property(texts, fc.constantFrom("", " "), (parts, gap) => {
      try {
        expect(readWhen(parts.join(gap), now, zoneCalled("Asia/Tokyo"))?.at ?? now).toBeLessThan(now + MINUTE);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
    });
    fc.assert(isSound, { seed: 1, numRuns: 1000 });
  });
});

describe("the subject of a report", () => {
  const one = (subject: string, environment = "prod") => ({ subject, environment, namespace: "" });
  const known = [one("cartservice"), one("payments"), one("payments-web"), one("orders"), one("orders", "staging")];
  const operations = async () => [{ ...one("payments-web"), name: "POST /checkout" }];
  const who = async (text: string) =>
    (await readWho(text, known, operations)).map(({ subject, environment }) => `${subject} ${environment}`);

  test.each([
    ["Payments is down", ["payments prod"]],
    ["payments-web fails, and payments too", ["payments-web prod", "payments prod"]],
    ["the cart is slow", ["cartservice prod"]],
    ["checkout slow", ["payments-web prod"]],
    ["orders slow on staging", ["orders staging"]],
    ["the web page is slow", []],
  ])("%s", async (text, expected) => expect(await who(text)).toEqual(expected));

  test("a name in two environments is refused", () =>
    expect(who("orders slow")).rejects.toThrow("any of orders (prod), orders (staging). Say which environment"));
});
