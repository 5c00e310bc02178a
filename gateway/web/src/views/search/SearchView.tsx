/** Searches the kept output of every run. */

import "./search.css";

import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { MatchedLine } from "../../contracts";
import { formatFolder, withoutPadding } from "../../format";
import { retainRun, runOf } from "../../state/runs";
import { workspaceOf } from "../../state/workspaces";
import { EmptyState } from "../../widgets/EmptyState";
import { Checkbox, NO_AUTOCORRECT } from "../../widgets/fields";
import { Time } from "../../widgets/RunSummary";
import { StatusIcon } from "../../widgets/StatusIcon";
import { Highlighted, patternOf } from "../Highlighted";
import { ViewFrame } from "../ViewFrame";
import { reveal } from "./reveal";
import { continueSearch, MAX_PER_RUN, pauseSearch, type Search, search, searching, startSearch } from "./search";

/** A long line is shown from a little before its match. */
const [BEFORE_MATCH, MAX_SHOWN] = [60, 300];

const text = signal("");
const regex = signal(false);

function excerpt(line: string, pattern: RegExp | null): string {
  const start = line.length > MAX_SHOWN && pattern ? Math.max(line.search(pattern) - BEFORE_MATCH, 0) : 0;
  return (start ? "…" : "") + line.slice(start, start + MAX_SHOWN) + (line.length > start + MAX_SHOWN ? "…" : "");
}

function RunMatches({ matches, pattern }: { matches: MatchedLine[]; pattern: RegExp | null }) {
  const { id, name } = matches[0]!;
  useLayoutEffect(() => retainRun(id), [id]);
  const run = runOf(id).value;
  const open = (match: MatchedLine) =>
    reveal(match, matches.filter((other) => other.offset > match.offset && other.text === match.text).length);
  return (
    <li class="run-matches">
      <h3>
        {run && <StatusIcon status={run.status} />}
        <span class="name">{name}</span>
        <span class="subtitle">{run && formatFolder(run, workspaceOf(run.workspace))}</span>
        <span class="count">{matches.length < MAX_PER_RUN ? matches.length : `first ${MAX_PER_RUN}`}</span>
      </h3>
      {matches.map((match) => (
        <button class="match" data-item onClick={() => open(match)}>
          <code>
            <Highlighted text={excerpt(withoutPadding(match.text), pattern)} pattern={pattern} />
          </code>
          <Time at={match.time} />
        </button>
      ))}
    </li>
  );
}

function byRun(matches: MatchedLine[]): MatchedLine[][] {
  const groups = new Map<string, MatchedLine[]>();
  for (const match of matches) groups.set(match.id, [...(groups.get(match.id) ?? []), match]);
  return [...groups.values()];
}

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function summaryOf({ matches, done }: Search, runs: number): string {
  if (searching.value) return "Searching…";
  return `${counted(matches.length, "line")} in ${counted(runs, "run")}${done ? "" : " so far"}`;
}

/** A `request` with a text starts a search. One without shows the latest. */
export function SearchView({ request }: { request: { text?: string } }) {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (request.text) startSearch((text.value = request.text), (regex.value = false));
    else field.current!.select();
    return pauseSearch;
  }, [request]);
  const submit = (event: Event) => {
    event.preventDefault();
    startSearch(text.value, regex.value);
  };
  const found = search.value;
  const groups = byRun(found?.matches ?? []);
  // The server's regular expressions are not JavaScript's, so only plain text is marked.
  const pattern = found?.query.fixed ? patternOf(found.query.pattern) : null;
  const summary = (
    <span role="status">{found ? summaryOf(found, groups.length) : "All kept output, newest first"}</span>
  );
  return (
    <ViewFrame name="search" title="Search" subtitle={summary}>
      <form class="search-form" role="search" aria-label="All output" onSubmit={submit}>
        <input
          {...NO_AUTOCORRECT}
          ref={field}
          data-first
          data-item
          aria-label="Search all output"
          placeholder="Text to find"
          enterKeyHint="search"
          value={text.value}
          onInput={(event) => (text.value = event.currentTarget.value)}
        />
        <button class="primary">Search</button>
        <Checkbox label="Regular expression" value={regex} />
      </form>
      <div class="view-body">
        {found?.problems.map((problem) => (
          <p class="problem" role="alert">
            {problem}
          </p>
        ))}
        <ul aria-label="Results">
          {groups.map((matches) => (
            <RunMatches key={matches[0]!.id} matches={matches} pattern={pattern} />
          ))}
        </ul>
        {found && !found.done && !searching.value && (
          <button data-item onClick={() => void continueSearch()}>
            Search further
          </button>
        )}
        {found?.done && !groups.length && !found.problems.length && (
          <EmptyState title="No line matches">
            <p>A search is case-sensitive if its text has a capital.</p>
          </EmptyState>
        )}
      </div>
    </ViewFrame>
  );
}
