import { execFile } from "node:child_process";
import { cp, mkdir, readdir, readFile, realpath } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "./programs.ts";

const execute = promisify(execFile);
const IS_ROOT = process.getuid?.() === 0;

export async function run(cwd: string, PATH: string, program: string, ...args: string[]): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_)|NODE_ENV$|VITEST)/.test(name));
  const quiet = { npm_config_audit: "false", npm_config_fund: "false", npm_config_prefer_offline: "true" };
  const env = { ...Object.fromEntries(inherited), ...quiet, PATH };
  return (await execute(program, args, { cwd, env })).stdout;
}

/** What .dockerignore lets through. It is written so that git reads it as Docker does. */
async function contextOf(checkout: string): Promise<string[]> {
  const listed = async (...which: string[]) =>
    (await execute("git", ["ls-files", "-z", ...which], { cwd: checkout })).stdout.split("\0");
  const rules = "--exclude-from=.dockerignore";
  const left = [...(await listed("--deleted")), ...(await listed("--cached", "--ignored", rules))];
  return (await listed("--cached", "--others", rules)).filter((file) => !left.includes(file));
}

/**
 * Follows the Dockerfile with no container engine. Each stage's root is a folder, and its base image is this machine
 * with Node 24. An instruction that is not understood fails.
 */
export async function buildImage(checkout: string, folder: string) {
  const nodePrefix = dirname(dirname(await realpath(findProgram("node24", "deploy"))));
  const context = join(folder, "context");
  for (const file of await contextOf(checkout)) await cp(join(checkout, file), join(context, file));

  const image = { root: "", workdir: "/", user: "", env: {}, entrypoint: [], cmd: [], healthcheck: [], log: "" };
  const inside = (path: string) => join(image.root, path.startsWith("/") ? "" : image.workdir, path);
  const instructions = {
    async FROM(text: string) {
      const [, name = "image"] = /^node:24-\S+(?: AS (\w+))?$/.exec(text) ?? fail(`${text} is not Node 24`);
      Object.assign(image, { root: join(folder, name), workdir: "/" });
    },
    async WORKDIR(path: string) {
      await mkdir(inside(path), { recursive: true });
      image.workdir = path;
    },
    async COPY(text: string) {
      const flag = (name: string) => new RegExp(`--${name}=(\\S+)`).exec(text)?.[1];
      const [to, ...sources] = text
        .replace(/--\S+ /g, "")
        .split(" ")
        .toReversed();
      for (const source of sources) {
        const from = join(flag("from") ? join(folder, flag("from")) : context, source);
        const isFolder = await readdir(from).catch(() => false);
        await mkdir(inside(to), { recursive: true });
        await execute("cp", ["-al", "--remove-destination", isFolder ? `${from}/.` : from, inside(to)]);
      }
      if (flag("chown") && IS_ROOT) await execute("chown", ["-R", flag("chown"), inside(to)]);
    },
    async RUN(script: string) {
      if (/\s\//.test(script)) fail(`an absolute path would reach this machine: ${script}`);
      image.log += await run(inside("."), `${nodePrefix}/bin:/usr/bin:/bin`, "sh", "-c", script);
    },
    ENV: (text: string) => Object.assign(image.env, Object.fromEntries(text.split(" ").map((one) => one.split("=")))),
    USER: (user: string) => (image.user = user),
    EXPOSE: () => {},
    HEALTHCHECK: (text: string) => (image.healthcheck = JSON.parse(text.split(" CMD ")[1])),
    ENTRYPOINT: (text: string) => (image.entrypoint = JSON.parse(text)),
    CMD: (text: string) => (image.cmd = JSON.parse(text)),
  };
  const lines = (await readFile(join(context, "Dockerfile"), "utf8")).replaceAll("\\\n", "").split("\n");
  for (const [, name, text] of lines.flatMap((line) => (/^\w/.test(line) ? [/^(\w+) (.*)/.exec(line)] : []))) {
    await (instructions[name] ?? fail(`${name} is not understood`))(text);
  }

  // The image's user may be unable to reach where Node is installed.
  const libraries = (await readdir(join(nodePrefix, "lib"))).filter((name) => name.includes(".so"));
  await mkdir(inside("/usr/local/lib"), { recursive: true });
  await execute("cp", ["-a", ...libraries, inside("/usr/local/lib")], { cwd: join(nodePrefix, "lib") });
  await cp(join(nodePrefix, "bin/node"), inside("/usr/local/bin/node"));
  await mkdir(inside("/tmp"));
  await execute("chmod", ["1777", inside("/tmp")]);

  const [uid, gid] = image.user.split(":").map(Number);
  const PATH = image.env.PATH.replace("$PATH", "/usr/local/bin").split(":").map(inside).join(delimiter);
  return {
    ...image,
    inside,
    /** For `spawn`. Tests that do not run as root start it as themselves. */
    options: (env: object = {}) => ({
      cwd: inside("."),
      env: { ...image.env, PATH, TMPDIR: inside("/tmp"), OPENSSL_CONF: "/dev/null", ...env },
      ...(IS_ROOT && { uid, gid }),
    }),
  };
}

function fail(why: string): never {
  throw new Error(`Dockerfile: ${why}`);
}
