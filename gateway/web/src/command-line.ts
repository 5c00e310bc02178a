/** Parses a typed command line into arguments, or marks it for a shell if it uses shell syntax. */

import { split } from "shlex";

export type CommandLine = { argv: string[] } | { shell: string };

const QUOTED = /\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs;
const SHELL_SYNTAX = /[|&;<>()$`*?[\n]|(?:^|\s)[~#]|^\w+=/;
/** Commands that only a shell has, since they act on the shell itself. */
const BUILT_IN = /^(?:[.:!]|alias|cd|command|eval|exec|exit|export|read|set|trap|type|ulimit|umask|unset|wait)(?:\s|$)/;
/** Brace expansion, and commands that POSIX leaves out. Where /bin/sh is dash, it has none of these. */
const BASH_SYNTAX = /(?<!\$)\{[^\s{}]*(?:,|\.\.)[^\s{}]*\}|(?:^|[;&|(\n])\s*(?:source|pushd|popd|\[\[)(?:\s|$)/;

/** The line with a placeholder for each quoted part. */
function unquoted(line: string): string {
  // Double quotes still expand variables and commands.
  const expands = (part: string) => part.startsWith('"') && /[$`]/.test(part.replace(/\\./gs, ""));
  return line.replace(QUOTED, (part) => (expands(part) ? "$-" : "-"));
}

/** Quotes and backslashes work as in a shell, and nothing else has a meaning. */
export function splitWords(text: string): string[] {
  try {
    return split(text);
  } catch {
    throw new Error("A quote or a backslash is left open.");
  }
}

export function requireCommandLine(text: string): CommandLine {
  const line = text.trim();
  if (!line) throw new Error("Type a command.");
  const syntax = unquoted(line);
  if (BASH_SYNTAX.test(syntax)) return { argv: ["bash", "-c", line] };
  return SHELL_SYNTAX.test(syntax) || BUILT_IN.test(syntax) ? { shell: line } : { argv: splitWords(line) };
}

function orProblem<T>(parse: () => T): T | { problem: string } {
  try {
    return parse();
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

export const parseCommandLine = (text: string) => orProblem(() => requireCommandLine(text));
export const parseWords = (text: string) => orProblem(() => ({ argv: splitWords(text) }));
