import { readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type FixedInstallation, startBinary } from "./binary.js";
import { ignore, isKind, ProcwardError } from "./error.js";
import { unlessAborted } from "./event.js";
import { AnswerLost, exchange } from "./rpc.js";
import { connectTo, parse, readLine } from "./socket.js";
import type * as wire from "./wire.js";

const PROTOCOL = 1;
const RETRY_PAUSE_MS = 20;

/** Who a daemon is. */
export type Identity = Pick<
  wire.Welcome,
  "protocol" | "pid" | "started_ms" | "inode" | "nonce" | "build"
>;

/** How to reach one daemon, as `daemon launch` prints it. */
export interface Endpoint {
  socket: string;
  token_file: string;
  identity: Identity;
}

/** Launches or upgrades the daemon and authenticates to it, until `signal` aborts. */
export async function dial(
  installation: FixedInstallation,
  signal: AbortSignal,
): Promise<{ endpoint: Endpoint; socket: Socket }> {
  for (;;) {
    let failure: ProcwardError | undefined;
    let complaint = "";
    const launcher = startBinary(installation, ["daemon", "launch"], { stdio: "pipe" }, (error) => {
      failure = error;
    });
    const closed = new Promise((resolve) => launcher.on("close", resolve));
    launcher.stderr?.setEncoding("utf8").on("data", (text) => {
      complaint += text;
    });
    try {
      const line = launcher.stdout ? await readLine(launcher.stdout, signal) : undefined;
      if (line === undefined) {
        await unlessAborted(closed, signal);
        const why = complaint.trim() || `${launcher.spawnfile} printed no identity`;
        throw failure ?? new ProcwardError("failed", `cannot launch the daemon: ${why}`);
      }
      const endpoint = endpointFrom(line);
      const socket = await authenticate(endpoint, signal);
      if (socket) return { endpoint, socket };
    } finally {
      // It has held the daemon until now, so that nothing could retire it before our hello.
      launcher.stdin?.on("error", ignore).end();
      launcher.stdout?.destroy();
      launcher.stderr?.destroy();
      launcher.kill("SIGKILL");
    }
    await unlessAborted(sleep(RETRY_PAUSE_MS), signal);
  }
}

/** A new connection, or nothing if that daemon does not take it, which proves nothing. */
export async function authenticate(
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<Socket | undefined> {
  try {
    const token = (await readFile(endpoint.token_file, "utf8")).trimEnd();
    const socket = await connectTo(endpoint.socket);
    const welcome = await exchange(socket, "hello", { token }, signal);
    if (isDeepStrictEqual(identityOf(welcome), identityOf(endpoint.identity))) return socket;
    socket.destroy();
    const message = `the daemon at ${endpoint.socket} is not the one that was launched`;
    throw new ProcwardError("unknown", message);
  } catch (error) {
    signal.throwIfAborted();
    if (isTransient(error)) return undefined;
    throw error;
  }
}

/** What a client sees of a daemon that is leaving, has left or has been replaced. */
function isTransient(error: unknown): boolean {
  const { code = "" } = error as NodeJS.ErrnoException;
  return (
    ["ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN"].includes(code) ||
    error instanceof AnswerLost ||
    isKind(error, "reconnect", "unauthorized")
  );
}

function identityOf(said: Partial<Identity> | null | undefined): Identity {
  const { protocol, pid = 0, started_ms, inode = null, nonce, build } = said ?? {};
  const isWhole = Number.isInteger(pid) && pid > 0 && typeof nonce === "string" && nonce !== "";
  if (!isWhole || typeof started_ms !== "number" || typeof protocol !== "number" || !build) {
    throw new ProcwardError("unknown", "the daemon's identity is missing or malformed");
  }
  if (protocol !== PROTOCOL) {
    const message = `this client speaks protocol ${PROTOCOL} and the daemon ${protocol}`;
    throw new ProcwardError("unsupported", message);
  }
  return { protocol, pid, started_ms, inode, nonce, build };
}

function endpointFrom(line: string): Endpoint {
  const { socket, token_file, identity } = parse<Partial<Endpoint>>(line) ?? {};
  if (typeof socket !== "string" || typeof token_file !== "string") {
    throw new ProcwardError("unknown", "the daemon's address is missing or malformed");
  }
  return { socket, token_file, identity: identityOf(identity) };
}
