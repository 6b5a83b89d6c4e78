import type { Readable } from "node:stream";
import type { Session, SessionExit } from "../../src/index.js";

/** Text that arrives in pieces, and can be waited for. */
export class Transcript {
  text = "";
  #onMore = () => {};

  static of(stream: Readable | null): Transcript {
    const transcript = new Transcript();
    stream?.setEncoding("utf8").on("data", (text) => transcript.add(text));
    return transcript;
  }

  static ofSession(session: Session): Transcript {
    const transcript = new Transcript();
    session.onData((text) => transcript.add(text));
    return transcript;
  }

  add(text: string): void {
    this.text += text;
    this.#onMore();
  }

  /** Waits for a match, and gives its first group or else all of it. */
  async find(pattern: RegExp): Promise<string> {
    for (;;) {
      const match = pattern.exec(this.text);
      if (match) return match[1] ?? match[0];
      await new Promise<void>((resolve) => {
        this.#onMore = resolve;
      });
    }
  }
}

export function exitOf(session: Session): Promise<SessionExit> {
  return new Promise((resolve, reject) => {
    session.onExit(resolve);
    session.onError(reject);
  });
}
