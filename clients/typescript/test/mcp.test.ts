import assert from "node:assert/strict";
import { once } from "node:events";
import { connectMcp, DIALECTS } from "./harness/mcp.js";
import { Transcript } from "./harness/transcript.js";
import { binary, built, census, isAlive, isolatedTest, signal, until } from "./harness/world.js";

const STUBBORN = [process.execPath, built("test/fixtures/stubborn-server.js")];

/** Connects and closes, and gives the PIDs of the server and its child. */
async function visit(dialect: "initialize" | "sdk-1", command: string[]) {
  const client = await connectMcp(dialect, command);
  const { name, version } = client.getServerVersion() ?? {};
  const pids = { server: Number(name), child: Number(version) };
  assert.ok(isAlive(pids.server) && isAlive(pids.child));
  await client.close();
  return pids;
}

for (const dialect of ["initialize", "sdk-1"] as const) {
  isolatedTest(`${dialect}: close() leaks a server's detached child`, async () => {
    const { server, child } = await visit(dialect, STUBBORN);
    await until("the server is gone", () => !isAlive(server));
    assert.ok(isAlive(child));
    signal(child, "SIGKILL");
  });

  isolatedTest(`${dialect}: behind run --until-eof, close() leaks nothing`, async () => {
    const { server, child } = await visit(dialect, [
      binary,
      "run",
      "--until-eof",
      "--",
      ...STUBBORN,
    ]);
    await until("both are gone", () => !isAlive(server) && !isAlive(child));
  });
}

for (const dialect of DIALECTS) {
  isolatedTest(`${dialect}: an agent works, is killed, and leaves nothing`, async (world) => {
    const before = census();
    const agent = world.child(process.execPath, built("test/fixtures/agent.js"), dialect, binary);
    const failed = once(agent, "exit").then(() => "the agent failed");
    assert.equal(await Promise.race([Transcript.of(agent.stdout).find(/ready/), failed]), "ready");
    await until("its last command runs", async () => (await world.liveRuns()).length === 2);

    agent.kill("SIGKILL");
    await until("nothing is left", () => census().every((pid) => before.includes(pid)));
    assert.deepEqual(await world.liveRuns(), []);
  });
}
