import { userInfo } from "node:os";
import { cyan, dim, print } from "../src/cli/output.ts";
import { type Demo, signInLink } from "./demo.ts";

/** Says where everything is, and returns the console's sign-in link. */
export async function welcome(demo: Demo): Promise<string> {
  const link = await signInLink(demo.api, userInfo().username);
  print(`\n  Console   ${cyan(link)} ${dim("(works once)")}`);
  print(`  Settings  ${demo.configFile}`);
  print(dim("  Ctrl-C stops everything and deletes the demo's data.\n"));
  print("Learning what normal looks like, for about 20 s.");
  return link;
}
