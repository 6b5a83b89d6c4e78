import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { claimHelper, launchHelper } from "../src/index.js";
import { binary, test, until } from "./harness/world.js";

test("a helper's first and last words both arrive", async () => {
  const { socket, run } = await launchHelper("sh", ["-c", "echo first; cat; echo last"]);
  socket.end("é\n");
  assert.equal(await text(socket), "first\né\nlast\n");
  assert.equal((await run.wait()).exit.code, 0);
});

test("stop ends a helper whose output nobody reads", async () => {
  const helper = await launchHelper("yes");
  await once(helper.socket, "readable");
  assert.equal((await helper.stop()).cleanup.verdict, "clean");
});

test("a helper that cannot start says why", async () => {
  await assert.rejects(launchHelper("no-such-program"), { kind: "command-not-found" });
});

test("a claim needs the token, works once, and reaches a socket with a long path", async (world) => {
  const folder = world.path("deep".repeat(30));
  mkdirSync(folder, { mode: 0o700 });
  const [path, token, wrong] = [`${folder}/socket`, `${folder}/token`, `${folder}/wrong`];
  const front = world.child(binary, "helper", "--socket", path, "--token-file", token, "--", "cat");
  await until("it listens", () => existsSync(path) && existsSync(token));
  writeFileSync(wrong, "0".repeat(32));
  await assert.rejects(claimHelper(path, wrong), { kind: "refused" });

  const socket = await claimHelper(path, token);
  await assert.rejects(claimHelper(path, token), { kind: "refused" });
  const exited = once(front, "exit");
  socket.end("mine");
  assert.equal(await text(socket), "mine");
  await exited;
});
