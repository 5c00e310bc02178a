/** The latest search of all kept output. It outlasts its view, so the results are still there after a visit to one. */

import { batch, signal } from "@preact/signals";
import { request } from "../../api/http";
import type { Grep, GrepPage, MatchedLine } from "../../contracts";
import { messageOf } from "../../state/toasts";
import { ignoresCase } from "../Highlighted";

/** One run that repeats a line would otherwise bury the others. */
export const MAX_PER_RUN = 50;
/** The search pauses once it has found this many more. */
const MATCHES_AT_ONCE = 200;

export interface Search {
  query: Grep;
  matches: MatchedLine[];
  problems: string[];
  cursor: string | null;
  done: boolean;
}

export const search = signal<Search | null>(null);
export const searching = signal(false);
let abort = new AbortController();

export function startSearch(pattern: string, regex: boolean): void {
  const query = { pattern, fixed: !regex, ignore_case: ignoresCase(pattern), max_per_run: MAX_PER_RUN };
  pauseSearch();
  search.value = pattern ? { query, matches: [], problems: [], cursor: null, done: false } : null;
  if (pattern) void continueSearch();
}

export function pauseSearch(): void {
  abort.abort();
  searching.value = false;
}

export async function continueSearch(): Promise<void> {
  const { signal: aborted } = (abort = new AbortController());
  let found = search.value!;
  const enough = found.matches.length + MATCHES_AT_ONCE;
  searching.value = true;
  do {
    const page = await request<GrepPage>("POST", "grep", { ...found.query, cursor: found.cursor }, aborted).catch(
      (error): GrepPage => ({ matches: [], unsearched: [{ ids: [], message: messageOf(error) }], cursor: null }),
    );
    if (aborted.aborted) return;
    const problems = [...new Set([...found.problems, ...page.unsearched.map(({ message }) => message)])];
    const matches = [...found.matches, ...page.matches];
    found = { query: found.query, matches, problems, cursor: page.cursor, done: !page.cursor };
    batch(() => {
      search.value = found;
      searching.value = !found.done && matches.length < enough;
    });
  } while (searching.value);
}
