// The official MCP clients, behind one face.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as FormerClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as FormerTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/** The current client on the revision without a handshake, and both on one with `initialize`. */
export const DIALECTS = ["2026-07-28", "initialize", "sdk-1"] as const;
export type Dialect = (typeof DIALECTS)[number];

export async function connectMcp(dialect: Dialect, [command = "", ...args]: string[]) {
  const server = { command, args, env: process.env as Record<string, string> };
  const us = { name: "procward-tests", version: "1" };
  if (dialect === "sdk-1") {
    const client = new FormerClient(us);
    await client.connect(new FormerTransport(server));
    return client;
  }
  const mode = dialect === "initialize" ? "legacy" : { pin: dialect };
  const client = new Client(us, { versionNegotiation: { mode } });
  await client.connect(new StdioClientTransport(server));
  return client;
}
