import { useSignal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { ProcessInfo } from "../../contracts";
import { fetchRuns, isLive, runList, runOf } from "../../state/runs";
import { NO_AUTOCORRECT } from "../../widgets/fields";
import { Highlighted, patternOf } from "../Highlighted";
import { callOnRuns, poll } from "../polling";
import { type LogLine, MergedLog } from "./merged-log";

const POLL_MS = 500;
/** Besides those that are live. A process that crashes in a loop leaves thousands. */
const ENDED_RUNS = 30;
const MAX_DRAWN = 1000;
/** Of the theme's colours, those that stand for no failure and are readable as text. */
const NAME_COLOURS = [6, 3, 2, 5, 4];
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

function useMergedLog(root: string): LogLine[] {
  const lines = useSignal<LogLine[]>([]);
  useEffect(() => {
    const log = new MergedLog();
    let listed = false;
    return poll(async () => {
      listed ||= !!(await fetchRuns({ stack: root, limit: ENDED_RUNS }));
      const runs = runList.value.flatMap((run) => (run.stack === root && run.process && runOf(run.id).value) || []);
      const unread = log.unread([...runs.filter(isLive), ...runs.filter((run) => !isLive(run)).slice(0, ENDED_RUNS)]);
      const requests = unread.map(([, request]) => request);
      const answers = await callOnRuns("tail", requests);
      const changed = unread.filter(([run], index) => answers[index] && log.add(run, answers[index]));
      if (changed.length) lines.value = log.lines;
    }, POLL_MS);
  }, [root]);
  return lines.value;
}

export function StackLog({ root, members }: { root: string; members: ProcessInfo[] }) {
  const lines = useMergedLog(root);
  const [filter, only] = [useSignal(""), useSignal("")];
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => void (following.current && box.current!.scrollTo(0, box.current!.scrollHeight)));
  const onScroll = () => {
    const { scrollHeight, scrollTop, clientHeight } = box.current!;
    following.current = scrollHeight - scrollTop - clientHeight < 20;
  };
  const names = [...new Set(members.map(({ name }) => name))];
  const pattern = patternOf(filter.value);
  const shown = lines
    .filter(({ process, text }) => (!only.value || process === only.value) && (!pattern || text.search(pattern) >= 0))
    .slice(-MAX_DRAWN);
  const width = Math.min(Math.max(...names.map((name) => name.length), 1), 14);
  const colourOf = (name: string) => `var(--ansi-${NAME_COLOURS.at(names.indexOf(name) % NAME_COLOURS.length)})`;
  return (
    <div class="stack-log">
      <div class="log-filters">
        <h3>Log</h3>
        <input
          {...NO_AUTOCORRECT}
          aria-label="Filter the log"
          placeholder="Filter"
          onInput={(event) => (filter.value = event.currentTarget.value)}
        />
        <select aria-label="Process" onChange={(event) => (only.value = event.currentTarget.value)}>
          <option value="">All processes</option>
          {names.map((name) => (
            <option value={name}>{name}</option>
          ))}
        </select>
      </div>
      <div
        class="log-lines"
        role="log"
        aria-label="Merged log"
        aria-live="off"
        tabIndex={0}
        ref={box}
        onScroll={onScroll}
        style={{ "--name-width": `${width}ch` }}
      >
        {shown.map(({ key, time, process, text, notice }) => (
          <div key={key} class="log-line">
            <span class="duration">{CLOCK.format(time * 1000)}</span>
            <span class="name" style={{ color: colourOf(process) }}>
              {process}
            </span>
            <span class={notice ? "log-text log-notice" : "log-text"}>
              <Highlighted text={text} pattern={pattern} />
            </span>
          </div>
        ))}
        {!shown.length && <p class="note">{lines.length ? "No line matches." : "There is no output yet."}</p>}
      </div>
    </div>
  );
}
