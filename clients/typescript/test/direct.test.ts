import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { spawn, type wire } from "../src/index.js";
import { binaryWith } from "./harness/relay.js";
import { exitOf, Transcript } from "./harness/transcript.js";
import {
  binary,
  built,
  execute,
  isAlive,
  isolatedTest,
  test,
  until,
  type World,
} from "./harness/world.js";

/** A FIFO. Opening it to write waits for its reader. */
async function gate(world: World): Promise<string> {
  await execute("mkfifo", [world.path("gate")]);
  return world.path("gate");
}

/** A binary whose first `api` serves its request, and is killed with the answer. */
function losingFirstAnswer(world: World): string {
  const lost = world.path("lost");
  return binaryWith(
    world,
    "api",
    `[ -e ${lost} ] || { head -1 | "$real" "$@" >${lost}; kill -9 $$; }`,
  );
}

test("a start whose answer is lost makes one session", async (world) => {
  const session = await (await world.connect({ binary: losingFirstAnswer(world) })).start("cat");
  assert.equal(JSON.parse(readFileSync(world.path("lost"), "utf8")).result.id, session.id);
  assert.deepEqual(
    (await world.liveRuns()).map(({ id }) => id),
    [session.id],
  );
});

test("a start without a key is not repeated", async (world) => {
  const client = await world.connect({ binary: losingFirstAnswer(world) });
  await assert.rejects(client.call("start", { command: ["cat"] }), {
    kind: "unknown",
    message: /SIGKILL/,
  });
  assert.equal((await world.liveRuns()).length, 1);
});

test("each failure names its cause, and the daemon does not step in", async (world) => {
  const client = await world.connect();
  await assert.rejects(client.start("/no/such"), { kind: "command-not-found" });
  await assert.rejects(client.start("echo", ["x".repeat(5 << 20)]), { kind: "invalid" });
  const broken = binaryWith(world, "api", "echo no threads >&2; exit 1");
  const other = await world.connect({ binary: broken });
  await assert.rejects(other.start("cat"), { kind: "failed", message: /no threads/ });
  rmSync(broken);
  await assert.rejects(other.start("cat"), { kind: "failed", message: /PROCWARD_BIN/ });
  assert.deepEqual(await world.liveRuns(), []);
});

test("the daemon starts things for a binary that has no --direct", async (world) => {
  const client = await world.connect({ binary: binaryWith(world, "api", "exit 2") });
  assert.equal((await exitOf(await client.start("sh", ["-c", "exit 3"]))).exitCode, 3);
  const { stdout } = await client.call("capture", { command: ["echo", "old"] });
  assert.equal(stdout.text, "old\n");
});

test("the binary and the runtime folder stay those of `connect`", async (world) => {
  const former = process.cwd();
  world.defer(() => process.chdir(former));
  process.chdir(world.folder);
  symlinkSync(binary, "linked");
  const clients = [
    await world.connect({ binary: "./linked", runtimeDir: "run" }),
    await world.connect(),
  ];
  process.chdir("run");
  process.env.PROCWARD_DIR = world.path("other");
  world.defer(() => Object.assign(process.env, { PROCWARD_DIR: world.path("run") }));
  for (const client of clients)
    assert.equal((await exitOf(await client.start("true"))).exitCode, 0);
  assert.deepEqual([existsSync("run"), existsSync(world.path("other"))], [false, false]);
});

test("the daemon tells of every session, however brief", async (world) => {
  const client = await world.connect();
  const events = new Transcript();
  await client.subscribe(({ id, event }) => events.add(`${id} ${event}\n`));
  const starts = Array.from({ length: 20 }, () => client.call("start", { command: ["true"] }));
  for (const { id } of await Promise.all(starts)) {
    await events.find(new RegExp(`${id} run-empty`));
    const own = events.text.match(new RegExp(`(?<=${id} ).*`, "g"));
    assert.deepEqual(own, ["started", "root-exited", "run-empty"]);
  }
});

test("calls keep their order without an await between them", async (world) => {
  const client = await world.connect();
  const [before, started, sent, after] = await Promise.all([
    client.call("ls", {}),
    client.call("start", { name: "first", command: ["cat"] }),
    client.call("send", { run: "first", text: "x" }),
    client.call("ls", {}),
  ]);
  assert.deepEqual([before, sent.offset, after.map(({ id }) => id)], [[], 0, [started.id]]);
});

test("a stuck start holds up only the calls about its name", async (world) => {
  const fifo = await gate(world);
  const client = await world.connect({ binary: binaryWith(world, "api", `cat ${fifo}`) });
  const started = client.call("start", { name: "slow", command: ["cat"] });
  const tree = client.call("tree", { run: "slow" });
  assert.deepEqual(await client.call("ls", {}), []);
  await writeFile(fifo, "");
  assert.equal((await tree).id, (await started).id);
});

test("an aborted start goes ahead only once it is ending the run that it replaces", async (world) => {
  const [fifo, answers] = [await gate(world), world.path("answers")];
  // The spare descriptor keeps the client from seeing the end of the output.
  const client = await world.connect({ binary: binaryWith(world, "api", `exec 3>&1 >${answers}`) });
  const params = { command: ["cat"], name: "slow", replace: true };
  const refusal = { name: "AbortError" };
  await assert.rejects(client.call("start", params, { signal: AbortSignal.abort() }), refusal);
  assert.ok(!existsSync(answers));

  // The run that it replaces holds it up for as long as the gate is open.
  const script = `trap 'read line <${fifo}; exit' TERM; echo ready; read line`;
  const old = spawn("sh", ["-c", script], { name: "slow", graceMs: 600_000 });
  await Transcript.of(old.stdout).find(/ready/);
  const controller = new AbortController();
  const aborted = assert.rejects(client.call("start", params, controller), refusal);
  const held = await open(fifo, "w");
  controller.abort();
  await aborted;
  await until("the cancel is heard", () => /"id":2/.test(readFileSync(answers, "utf8")));
  await held.close();
  await old.wait();
  await until("the replacement runs", async () => {
    return (await world.liveRuns()).some(({ name, kind }) => name === "slow" && kind === "session");
  });
});

test("a capture that yields belongs to this process, unless it names an owner", async (world) => {
  const client = await world.connect();
  const owners: [wire.Owner | undefined, number | null][] = [
    [undefined, process.pid],
    ["default", process.pid],
    ["none", null],
  ];
  for (const [owner, expected] of owners) {
    const params = { command: ["cat"], pty: "80x24", yield_after_ms: 1, owner };
    const { id } = await client.call("capture", params);
    await client.call("send", { run: id, text: "alive" });
    await client.call("wait", { run: id, until: { text: "alive" }, from: 0 });
    assert.equal((await world.liveRuns()).find((entry) => entry.id === id)?.pids.owner, expected);
  }
});

test("closing the client ends its capture, even one without an owner", async (world) => {
  const client = await world.connect();
  const captured = client.call("capture", { command: ["sleep", "600"], owner: "none" });
  await until("it runs", async () => (await world.liveRuns()).length === 1);
  client.close();
  await assert.rejects(captured, { kind: "cancelled" });
  await until("it has ended", async () => (await world.liveRuns()).length === 0);
});

test("Node exits without waiting for a cancelled capture to end", async (world) => {
  const fifo = await gate(world);
  const script = `trap '' TERM; exec cat ${fifo}`;
  const node = world.child(process.execPath, built("test/fixtures/capturer.js"), script);
  const output = Transcript.of(node.stdout);
  const held = await open(fifo, "w");
  world.defer(() => held.close());
  node.stdin.end();
  assert.deepEqual(await once(node, "close"), [0, null]);
  assert.equal(output.text, "cancelled\n");
  assert.ok(isAlive((await world.liveRuns())[0]?.pids.root));
});

isolatedTest("a Ctrl-C that Node handles does not reach a capture", async (world) => {
  const fifo = await gate(world);
  const node = world.child(
    "setsid",
    process.execPath,
    built("test/fixtures/capturer.js"),
    `cat ${fifo}`,
  );
  const output = Transcript.of(node.stdout);
  const held = await open(fifo, "w");
  assert.ok(node.pid && node.pid > 1);
  process.kill(-node.pid, "SIGINT");
  await output.find(/interrupted\n/);
  await held.close();
  assert.equal(await output.find(/interrupted\n(.*)\n/), "exit 0");
});
