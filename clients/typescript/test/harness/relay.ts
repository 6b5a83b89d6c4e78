// Stands between the client and the real daemon, to spoil what passes.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import type { Endpoint } from "../../src/dial.js";
import { Transcript } from "./transcript.js";
import { binary, type World } from "./world.js";

/** Launches the real daemon, and holds it until the test ends. */
export async function realEndpoint(world: World): Promise<Endpoint> {
  const launcher = world.child(binary, "daemon", "launch");
  return JSON.parse(await Transcript.of(launcher.stdout).find(/(.*)\n/));
}

/** The real binary, except that one of its commands runs a shell script first. */
export function binaryWith(world: World, command: string, script: string): string {
  const path = world.path(`fake-${command}`);
  const lines = ["#!/bin/sh", `real='${binary}'`, `if [ "$1" = ${command} ]; then`, script, "fi"];
  writeFileSync(path, [...lines, 'exec "$real" "$@"\n'].join("\n"), { mode: 0o755 });
  return path;
}

/** A binary whose `daemon launch` prints this. */
export function fakeBinary(world: World, printed: unknown): string {
  writeFileSync(world.path("printed"), `${JSON.stringify(printed)}\n`);
  return binaryWith(world, "daemon", `exec cat ${world.path("printed")} -`);
}

/**
 * A binary that leads to the daemon, but drops the first request or reply that matches, and hangs
 * up with `lastWords`.
 */
export async function losingOne(world: World, message: RegExp, lastWords = "") {
  const endpoint = await realEndpoint(world);
  const state = { hasLost: false };
  const relay = createServer((client) => {
    const daemon = connect(endpoint.socket);
    const pass = (from: Socket, to: Socket) => {
      from.on("error", () => to.destroy()).on("end", () => to.end());
      from.on("data", (bytes) => {
        if (state.hasLost || !message.test(bytes.toString())) return void to.write(bytes);
        state.hasLost = true;
        client.end(lastWords);
        daemon.destroy();
      });
    };
    pass(client, daemon);
    pass(daemon, client);
  });
  await once(relay.listen(world.path("relay")), "listening");
  world.defer(() => relay.close());
  return { state, binary: fakeBinary(world, { ...endpoint, socket: world.path("relay") }) };
}
