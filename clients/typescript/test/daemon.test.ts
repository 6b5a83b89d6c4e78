import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { connect, type wire } from "../src/index.js";
import { fakeBinary, losingOne, realEndpoint } from "./harness/relay.js";
import { exitOf, Transcript } from "./harness/transcript.js";
import { binary, isolatedTest, signal, test, until } from "./harness/world.js";

test("clients that come at once share one daemon, also in a deep folder", async (world) => {
  process.env.PROCWARD_DIR = world.path("deep".repeat(30));
  const clients = await Promise.all(Array.from({ length: 5 }, () => world.connect()));
  const welcomes = await Promise.all(clients.map((client) => client.call("hello", {})));
  assert.equal(new Set(welcomes.map(({ nonce }) => nonce)).size, 1);
});

test("an identity that is missing, malformed or another's is refused", async (world) => {
  const real = await realEndpoint(world);
  const refusals: [unknown, RegExp][] = [
    ["words", /address is missing/],
    [{ ...real, identity: undefined }, /identity is missing/],
    [{ ...real, identity: { ...real.identity, pid: 0 } }, /malformed/],
    [{ ...real, identity: { ...real.identity, protocol: 2 } }, /speaks protocol 1/],
    [{ ...real, identity: { ...real.identity, nonce: "other" } }, /not the one/],
    [{ ...real, identity: { ...real.identity, started_ms: 1 } }, /not the one/],
  ];
  for (const [printed, why] of refusals) {
    await assert.rejects(connect({ binary: fakeBinary(world, printed) }), why);
  }
  await world.connect({ binary: fakeBinary(world, real) });
});

test("one deadline covers a silent launcher, a silent daemon and a missing one", async (world) => {
  const real = await realEndpoint(world);
  const silent = createServer((socket) => socket.resume());
  await once(silent.listen(world.path("silent")), "listening");
  world.defer(() => silent.close());
  const timesOut = (binary: string) =>
    assert.rejects(connect({ binary, connectTimeoutMs: 300 }), { kind: "timed-out" });
  writeFileSync(world.path("mute"), "#!/bin/sh\nexec cat\n", { mode: 0o755 });
  await timesOut(world.path("mute"));
  await timesOut(fakeBinary(world, { ...real, socket: world.path("silent") }));
  await timesOut(fakeBinary(world, { ...real, socket: world.path("missing") }));
});

test("a launch that fails says why", async () => {
  await assert.rejects(connect({ binary: "/no/procward" }), /PROCWARD_BIN/);
  await assert.rejects(connect({ runtimeDir: "/dev/null/run" }), /\/dev\/null\/run/);
});

test("input whose answer is lost is not typed again", async (world) => {
  const relay = await losingOne(world, /"offset"/);
  const client = await world.connect({ binary: relay.binary });
  const session = await client.start("sleep", ["600"]);
  await assert.rejects(client.call("send", { run: session.id, text: "once" }), { kind: "unknown" });
  session.write(".");
  assert.equal(await Transcript.ofSession(session).find(/.*\./), "once.");
});

test("input that a leaving daemon did not serve goes to the next", async (world) => {
  const leaving = { jsonrpc: "2.0", method: "reconnect", params: { serving: [] } };
  const relay = await losingOne(world, /"method":"send"/, `${JSON.stringify(leaving)}\n`);
  const client = await world.connect({ binary: relay.binary });
  const session = await client.start("sleep", ["600"]);
  await client.call("send", { run: session.id, text: "once" });
  session.write(".");
  assert.equal(await Transcript.ofSession(session).find(/.*\./), "once.");
  assert.ok(relay.state.hasLost);
});

test("a stream that breaks is resumed in both directions", async (world) => {
  const relay = await losingOne(world, /LOST/);
  const client = await world.connect({ binary: relay.binary });
  const session = await client.start("sh", [
    "-c",
    "stty -echo; echo go; read a; echo lost | tr a-z A-Z; head -1",
  ]);
  const output = Transcript.ofSession(session);
  await output.find(/go/);
  session.write("\r");
  await output.find(/LOST/);
  session.write("after\r");
  await exitOf(session);
  assert.ok(relay.state.hasLost);
  assert.equal(output.text, "go\r\nLOST\r\nafter\r\n");
});

for (const how of ["restart", "upgrade", "crash"]) {
  isolatedTest(`a wait, a stream and a subscription outlast a daemon's ${how}`, async (world) => {
    const client = await world.connect();
    const events: wire.Event[] = [];
    await client.subscribe((event) => events.push(event));
    const session = await client.start("head", ["-1"]);
    const waited = client.call("wait", { run: session.id });
    const before = await client.call("hello", {});

    if (how === "restart") await world.cli("daemon", "restart");
    if (how === "crash") signal(before.pid, "SIGKILL");
    if (how === "upgrade") {
      copyFileSync(binary, world.path("newer"));
      await world.connect({ binary: world.path("newer") });
    }
    await until("there is a new daemon", async () => {
      return (await client.call("hello", {})).nonce !== before.nonce;
    });
    session.write("bye\r");
    assert.equal((await waited).until, "exit");
    assert.equal((await exitOf(session)).exitCode, 0);
    await until("the event came", () => events.some(({ event }) => event === "run-empty"));
  });
}

test("a call can be aborted, is bounded, and fails once the client is closed", async (world) => {
  const client = await world.connect();
  const controller = new AbortController();
  const aborted = client.call("capture", { command: ["sleep", "600"] }, controller);
  await until("it runs", async () => (await world.liveRuns()).length === 1);
  controller.abort();
  await assert.rejects(aborted, { name: "AbortError" });
  await until("it has ended", async () => (await world.liveRuns()).length === 0);

  const { id: run } = await client.start("cat");
  await assert.rejects(client.call("send", { run, text: "x".repeat(5 << 20) }), /longer than/);
  const pending = client.call("wait", { run });
  client.close();
  await assert.rejects(pending, { kind: "cancelled" });
  await assert.rejects(client.call("ls", {}), { kind: "cancelled" });
  assert.equal((await world.liveRuns()).length, 1);
});
