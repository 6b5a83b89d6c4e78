// Drives the released TypeScript client. callers.py has started `work`, `claimed` and `held`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { capture, connect, launchHelper, spawn } from "./client/index.js";

function shown(session, wanted) {
  let text = "";
  return new Promise((resolve) => {
    session.onData((more) => {
      text += more;
      if (text.includes(wanted)) resolve();
    });
  });
}

async function useSession(client) {
  const session = await client.attach("work", { cols: 90, rows: 30 });
  session.write("echo =$((6 * 7))=\r");
  await shown(session, "=42=");
  assert.equal((await client.call("wait", { run: "work", until: "prompt" })).output, "=42=\n");
  assert.equal((await client.call("screen", { run: "work" })).size, "90x30");
  assert.match((await client.call("logs", { run: "work" })).text, /=42=/);

  const exit = new Promise((resolve) => session.onExit(resolve));
  await client.call("send", { run: "work", text: "exit 3", enter: true });
  assert.equal((await exit).exitCode, 3);
}

async function respectOthers(client) {
  await assert.rejects(client.call("stop", { runs: ["claimed"] }), { kind: "held" });
  await assert.rejects(client.call("stop", { runs: ["held"] }), { kind: "held" });
  await assert.rejects(client.start("sh", [], { name: "held" }), { kind: "name-taken" });
  const claim = { key: "talk-42", exclusive: true };
  await assert.rejects(client.start("sh", [], { claim }), { kind: "held" });
  assert.deepEqual((await client.call("prune", { idle_for_ms: 0 })).stopped, []);

  await client.call("release", { labels: { app: "ide" }, key: "restore" });
  const held = (await client.call("ls", {})).find((entry) => entry.name === "held");
  assert.deepEqual((await client.call("prune", { idle_for_ms: 0 })).stopped, [held.id]);
}

async function startSession(client) {
  const session = await client.start("sh", ["-c", "echo =$((7 * 8))=; exec sleep 600"]);
  await shown(session, "=56=");
  assert.equal((await session.stop()).cleanup.verdict, "clean");
}

async function useRuns() {
  const run = await spawn("sleep", ["600"]).started();
  assert.equal((await run.stop()).ended_by, "stop");
  assert.equal((await capture("tr", ["a-z", "A-Z"], { input: "hello" })).stdout.text, "HELLO");

  const helper = await launchHelper("cat");
  helper.socket.write("ping");
  assert.equal(String(await once(helper.socket.resume(), "data")), "ping");
  assert.equal((await helper.stop()).cleanup.verdict, "clean");
}

const client = await connect();
await useSession(client);
await respectOthers(client);
await startSession(client);
client.close();
await useRuns();
