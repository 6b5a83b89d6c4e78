// Stands between the client and the real daemon, to spoil what passes.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import type { Endpoint } from "../../src/dial.js";
import { Transcript } from "./transcript.js";
import { binary, type World } from "./world.js";

/** Launches the real daemon, and holds it until the test ends. */
export async function realEndpoint(world: World): Promise<Endpoint> {
  const launcher = world.child(binary, "daemon", "launch");
  return JSON.parse(await Transcript.of(launcher.stdout).find(/(.*)\n/));
}

/** A binary whose `daemon launch` prints this. */
export function fakeBinary(world: World, printed: unknown): string {
  const path = world.path("fake");
  writeFileSync(`${path}.json`, `${JSON.stringify(printed)}\n`);
  writeFileSync(path, '#!/bin/sh\nexec cat "$0.json" -\n', { mode: 0o755 });
  return path;
}

/** A binary that leads to the daemon, but hangs up in place of the first reply that matches. */
export async function losingOneReply(world: World, reply: RegExp) {
  const endpoint = await realEndpoint(world);
  const state = { hasLost: false };
  const relay = createServer((client) => {
    const daemon = connect(endpoint.socket);
    client.on("error", () => daemon.destroy()).pipe(daemon);
    daemon.on("error", () => client.destroy());
    daemon.on("data", (bytes) => {
      if (state.hasLost || !reply.test(bytes.toString())) return void client.write(bytes);
      state.hasLost = true;
      client.destroy();
      daemon.destroy();
    });
  });
  await once(relay.listen(world.path("relay")), "listening");
  world.defer(() => relay.close());
  return { state, binary: fakeBinary(world, { ...endpoint, socket: world.path("relay") }) };
}
