import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { type Frame, readFrames } from "../src/frame.js";

async function framesOf(bytes: string, cut: number): Promise<Frame[]> {
  const pieces = bytes.match(new RegExp(`.{1,${cut}}`, "gs")) ?? [];
  const frames = [];
  const stream = Readable.from(pieces.map((piece) => Buffer.from(piece, "latin1")));
  for await (const frame of readFrames(stream)) frames.push(frame);
  return frames;
}

void test("frames survive any cut; unknown and unfinished ones are left out", async () => {
  const stream = "O\0\0\0\x0a\0\0\0\x01\0\0\0\x02hi?\0\0\0\0X\0\0\0\x02{}O\0\0\0\x09\0";
  for (let cut = 1; cut <= stream.length; cut++) {
    assert.deepEqual(await framesOf(stream, cut), [
      { kind: "output", end: 2 ** 32 + 2, bytes: Buffer.from("hi") },
      { kind: "exit", report: {} },
    ]);
  }
});

void test("an overlong frame is refused by its header, and a short one as malformed", async () => {
  await assert.rejects(framesOf("O\xff\0\0\0", 5), /longer than/);
  await assert.rejects(framesOf("O\0\0\0\x01\0", 6), /malformed/);
});
