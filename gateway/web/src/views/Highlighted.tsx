/** Marking what was searched for in a line of output, which stays text. */

/** A search is case-sensitive only if its text has a capital, as in a terminal's Find. */
export const ignoresCase = (text: string) => text === text.toLowerCase();

/** A pattern that matches exactly this text, or null for no text. */
export const patternOf = (text: string) =>
  text ? new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, ignoresCase(text) ? "i" : "") : null;

export function Highlighted({ text, pattern }: { text: string; pattern: RegExp | null }) {
  // The pattern is one group, so every other part is a match.
  return <>{pattern ? text.split(pattern).map((part, index) => (index % 2 ? <mark>{part}</mark> : part)) : text}</>;
}
