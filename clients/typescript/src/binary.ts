import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { resolve } from "node:path";
import { ProcwardError } from "./error.js";

/** Which procward to use. */
export interface Installation {
  /** The binary. By default `PROCWARD_BIN`, else `procward` in `PATH`. */
  binary?: string;
  /** The folder of records and sockets. By default the binary's own choice. */
  runtimeDir?: string;
}

/** Starts the binary. A failure to do so goes to `onFailure`, and `close` still follows. */
export function startBinary(
  { binary = process.env.PROCWARD_BIN || "procward", runtimeDir }: Installation,
  args: string[],
  stdio: StdioOptions,
  onFailure: (error: ProcwardError) => void,
): ChildProcess {
  const env = runtimeDir ? { ...process.env, PROCWARD_DIR: resolve(runtimeDir) } : process.env;
  return spawn(binary, args, { argv0: "procward", env, stdio }).on("error", (cause) => {
    const advice = "install procward or set PROCWARD_BIN";
    const message = `cannot start ${binary}: ${cause.message}; ${advice}`;
    onFailure(new ProcwardError("failed", message, { cause }));
  });
}
