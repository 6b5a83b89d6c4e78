import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { built, execute, test } from "./harness/world.js";

const PACKAGE = built("..");

test("the packed client installs elsewhere, and type-checks and runs its README", async (world) => {
  const inFolder = { cwd: world.folder };
  const pack = ["pack", "--json", "--ignore-scripts", "--pack-destination", world.folder];
  const [{ filename }] = JSON.parse((await execute("npm", pack, { cwd: PACKAGE })).stdout);
  writeFileSync(world.path("package.json"), '{"type": "module"}');
  await execute("npm", ["install", "--offline", "--no-audit", `./${filename}`], inFolder);

  const readme = readFileSync(world.path("node_modules/procward/README.md"), "utf8");
  const examples = [...readme.matchAll(/```ts\n(.*?)```/gs)].map(([, code = ""], index) => {
    writeFileSync(world.path(`example${index}.ts`), code);
    return `example${index}`;
  });
  const types = ["--types", "node", "--typeRoots", `${PACKAGE}/node_modules/@types`];
  const flags = ["--strict", "--module", "nodenext", "--target", "es2022", ...types];
  const sources = examples.map((name) => `${name}.ts`);
  await execute(`${PACKAGE}/node_modules/.bin/tsc`, [...flags, ...sources], inFolder);

  let printed = "";
  for (const name of examples)
    printed += (await execute(process.execPath, [name], inFolder)).stdout;
  assert.match(printed, /^clean\nHELLO\n0\nping\n.*\b42\r\n/s);
});

test("the lock file names no registry", async () => {
  assert.doesNotMatch(readFileSync(`${PACKAGE}/package-lock.json`, "utf8"), /"resolved"/);
});
