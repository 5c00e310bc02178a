/** What a PTY's line discipline would do, for a task that reads a pipe: echo, erase, and send a line at a time. */

import { widths } from "./widths";

export interface LineEvents {
  echo(text: string): void;
  send(line: string): void;
  interrupt(): void;
  endOfFile(): void;
}

/** Arrow keys, function keys and the brackets of a paste mean nothing in a line. */
const KEY_SEQUENCES = /\x1b(?:\[[0-9;]*[@-~]|O.)?/g;

export class LineEditor {
  private line: string[] = [];

  constructor(private readonly events: LineEvents) {}

  type(keys: string): void {
    let echo = "";
    let ready = "";
    for (const key of keys.replace(KEY_SEQUENCES, "")) {
      if (key === "\r" || key === "\n") {
        echo += "\r\n";
        ready += this.take() + "\n";
      } else if (key === "\x7f" || key === "\b") echo += this.erase(1);
      else if (key === "\x15") echo += this.erase(this.line.length);
      else if (key === "\x03") {
        echo += "^C\r\n";
        this.take();
        this.events.interrupt();
      } else if (key === "\x04") {
        if (this.line.length) ready += this.take();
        else this.events.endOfFile();
      } else if (key >= " " || key === "\t") {
        this.line.push(key);
        echo += key === "\t" ? " " : key;
      }
    }
    if (echo) this.events.echo(echo);
    if (ready) this.events.send(ready);
  }

  private take(): string {
    return this.line.splice(0).join("");
  }

  private erase(count: number): string {
    const erased = this.line.splice(Math.max(this.line.length - count, 0));
    return erased.map((key) => "\b \b".repeat(key === "\t" ? 1 : widths.wcwidth(key.codePointAt(0)!))).join("");
  }
}
