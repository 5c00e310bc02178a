/** Every run as a row: the live ones first, then the history, read a page at a time as it is scrolled to. */

import { signal, useComputed, useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { LIVE, type Run } from "../contracts";
import { timedOut } from "../format";
import { fetchRuns, isLive, loadCount, runList } from "../state/runs";
import { toastOnError } from "../state/toasts";
import { EmptyState } from "../widgets/EmptyState";
import { NO_AUTOCORRECT } from "../widgets/fields";
import { VirtualList } from "../widgets/VirtualList";
import { RunRow } from "./RunRow";

const SEARCH_DEBOUNCE_MS = 150;
/** The longest text that the bus searches for. */
const MAX_SEARCH_LENGTH = 200;

interface Filter {
  /** The server filters by these two. */
  status?: readonly string[];
  kind?: string;
  /** The page then leaves out these runs. */
  except?: (run: Run) => boolean;
}

// To the bus, a run that timed out was stopped. To a person it has failed.
const FILTERS: Record<string, Filter> = {
  All: {},
  Live: { status: LIVE },
  Failed: { status: ["failed", "lost", "stopped"], except: (run) => run.status === "stopped" && !timedOut(run) },
  Succeeded: { status: ["succeeded"] },
  Stopped: { status: ["stopped", "skipped"], except: timedOut },
  Tasks: { kind: "task" },
  Terminals: { kind: "terminal" },
};

const search = signal("");
const filter = signal("All");

function matcher(): (run: Run) => boolean {
  const { status, kind, except } = FILTERS[filter.value]!;
  const text = search.value.trim().toLowerCase();
  return (run) =>
    (!status || status.includes(run.status)) &&
    (!kind || kind === run.kind) &&
    !except?.(run) &&
    (!text || [run.id, run.name, run.argv.join(" ")].some((field) => field.toLowerCase().includes(text)));
}

const rankOf = (run: Run) => (run.status === "running" ? 0 : isLive(run) ? 1 : 2);

/** Running, then queued, then ended. A task and its steps stay together, as high as the highest of them would be. */
function arranged(newestFirst: Run[]): { id: string; nested: boolean }[] {
  const groups = new Map<string, { rank: number; ids: string[] }>();
  for (const run of newestFirst) {
    // A task is created after its steps, so it comes before them here.
    const group = groups.get(run.parent ?? "");
    if (!group) groups.set(run.id, { rank: rankOf(run), ids: [run.id] });
    else {
      group.ids.splice(1, 0, run.id);
      group.rank = Math.min(group.rank, rankOf(run));
    }
  }
  return [...groups.values()]
    .sort((a, b) => a.rank - b.rank)
    .flatMap(({ ids }) => ids.map((id, index) => ({ id, nested: index > 0 })));
}

export function RunsView() {
  /** The history is complete back to this time. Older runs that the page knows of are hidden, to leave no gap. */
  const loadedSince = useSignal(0);
  const readMore = useRef<(() => void) | null>(null);
  const { status = null, kind = null } = FILTERS[filter.value]!;
  const query = { status, kind, search: search.value.trim() };

  useEffect(() => {
    let current = true;
    const read = async (cursor: string | null) => {
      readMore.current = null;
      const page = await fetchRuns({ ...query, cursor });
      if (!current) return;
      readMore.current = page.cursor ? () => toastOnError(read(page.cursor)) : null;
      loadedSince.value = page.cursor ? (page.runs.at(-1)?.created_at ?? 0) : 0;
      // A page that adds no row gives the list no cause to ask for the next.
      if (!page.runs.some(matcher())) readMore.current?.();
    };
    const timer = setTimeout(() => loadCount.value && toastOnError(read(null)), SEARCH_DEBOUNCE_MS);
    return () => {
      current = false;
      readMore.current = null;
      clearTimeout(timer);
    };
  }, [query.search, filter.value, loadCount.value]);

  const rows = useComputed(() => {
    const since = loadedSince.value;
    return arranged(
      runList.value.filter(matcher()).filter((run) => run.status === "running" || run.created_at >= since),
    );
  }).value;

  return (
    <>
      <div class="filters">
        <input
          {...NO_AUTOCORRECT}
          type="search"
          aria-label="Filter runs"
          placeholder="Name, id or command"
          maxLength={MAX_SEARCH_LENGTH}
          value={search.value}
          onInput={(event) => (search.value = event.currentTarget.value)}
        />
        <select aria-label="Show" value={filter.value} onChange={(event) => (filter.value = event.currentTarget.value)}>
          {Object.keys(FILTERS).map((name) => (
            <option>{name}</option>
          ))}
        </select>
      </div>
      {rows.length ? (
        <VirtualList
          // A new list starts at its top.
          key={`${filter.value} ${query.search}`}
          label="Runs"
          items={rows}
          keyOf={(row) => row.id}
          renderItem={(row) => <RunRow {...row} />}
          onNearEnd={() => readMore.current?.()}
        />
      ) : (
        <EmptyState title={query.search || filter.value !== "All" ? "No run matches" : "Nothing has run yet"} />
      )}
    </>
  );
}
