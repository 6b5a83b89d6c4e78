import type { Socket } from "node:net";
import { ignore, ProcwardError } from "./error.js";
import { onAbort } from "./event.js";
import { encode, messages, outliveFailedWrites, parse, readLine } from "./socket.js";
import type * as wire from "./wire.js";

export type Method = keyof wire.Methods;
export type Params<M extends Method> = wire.Methods[M]["params"];
export type Result<M extends Method> = wire.Methods[M]["result"];

const LONGEST_LINE = 4 << 20;
/** Says that a request had no effect. */
export const LEFT: wire.Error = { kind: "reconnect", message: "the daemon has left" };

export interface Incoming {
  id?: number | null;
  result?: unknown;
  error?: { message: string; data?: wire.Error };
  method?: string;
  params?: unknown;
}

/** The connection ended without an answer, so the request may or may not have been served. */
export class AnswerLost extends ProcwardError {
  constructor(what = "the daemon went away") {
    super("unknown", `${what}, and may or may not have served the request`);
  }
}

export function request(id: number, method: Method, params: unknown): string {
  const line = encode({ jsonrpc: "2.0", id, method, params });
  if (Buffer.byteLength(line) > LONGEST_LINE) {
    throw new ProcwardError("invalid", `the request is longer than ${LONGEST_LINE} bytes`);
  }
  return line;
}

export function resultOf<M extends Method>(response: Incoming | undefined): Result<M> {
  if (!response) throw new AnswerLost();
  const { error, result } = response;
  if (error) throw ProcwardError.from(error.data ?? { kind: "failed", message: error.message });
  return result as Result<M>;
}

/** One request on a socket that has no other. Any failure closes the socket. */
export async function exchange<M extends Method>(
  socket: Socket,
  method: M,
  params: Params<M>,
  signal: AbortSignal,
): Promise<Result<M>> {
  try {
    socket.write(request(0, method, params));
    const response = parse<Incoming>((await readLine(socket, signal)) ?? "");
    // The only notification that can come unasked says that the daemon is leaving.
    return resultOf<M>(response?.method ? undefined : response);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** An authenticated connection to one daemon, with any number of requests in flight. */
export class Line {
  readonly #socket: Socket;
  readonly #pending = new Map<number, (response?: Incoming) => void>();
  #lastId = 0;
  #isOver = false;
  #onOver = ignore;
  /** Resolves when it takes no more requests. Those in flight may still be answered. */
  readonly over = new Promise<void>((resolve) => {
    this.#onOver = resolve;
  });

  constructor(socket: Socket, onEvent: (event: wire.Event) => void) {
    this.#socket = outliveFailedWrites(socket);
    void this.#listen(onEvent);
  }

  /** Rejects with the kind `reconnect` when the request certainly had no effect. */
  async call<M extends Method>(
    method: M,
    params: Params<M>,
    signal?: AbortSignal,
  ): Promise<Result<M>> {
    signal?.throwIfAborted();
    if (this.#isOver) throw ProcwardError.from(LEFT);
    const id = ++this.#lastId;
    this.#socket.write(request(id, method, params));
    const forget = onAbort(signal, () => void this.call("cancel", { id }).catch(ignore));
    const response = await new Promise<Incoming | undefined>((resolve) => {
      this.#pending.set(id, resolve);
    });
    forget();
    return resultOf<M>(response);
  }

  /** Takes no more requests, and closes once those in flight are answered. */
  retire(): void {
    this.#isOver = true;
    this.#onOver();
    if (this.#pending.size === 0) this.#socket.destroy();
  }

  /** Closes now. */
  close(): void {
    for (const answer of this.#pending.values()) answer();
    this.#pending.clear();
    this.retire();
  }

  /** What a leaving daemon is not serving has had no effect, and can go to the next one. */
  #turnAway({ serving }: Partial<wire.Reconnect>): void {
    for (const [id, answer] of this.#pending) {
      if (!serving || serving.includes(id)) continue;
      this.#pending.delete(id);
      answer({ error: { message: LEFT.message, data: LEFT } });
    }
  }

  async #listen(onEvent: (event: wire.Event) => void): Promise<void> {
    for await (const message of messages<Incoming>(this.#socket)) {
      if (message.method === "event") onEvent(message.params as wire.Event);
      if (message.method === "reconnect") this.#turnAway(message.params as wire.Reconnect);
      // The daemon could not read some request, whose caller must not wait for ever.
      if (message.id === null) break;
      if (message.id !== undefined) {
        this.#pending.get(message.id)?.(message);
        this.#pending.delete(message.id);
      }
      const isLeaving = message.method === "reconnect" || message.error?.data?.kind === "reconnect";
      if (isLeaving || this.#isOver) this.retire();
    }
    this.close();
  }
}
