import { Bell, SquareTerminal } from "lucide-preact";
import { useRef } from "preact/hooks";
import type { Run } from "../../contracts";
import { capitalized, formatDuration, formatFolder, formatOutcome, withoutPadding } from "../../format";
import { isWaiting, needsYouSince } from "../../state/needs-you";
import { runOf, unseenAttention } from "../../state/runs";
import { detailOf } from "../../state/steps";
import { workspaceOf } from "../../state/workspaces";
import { openRun } from "../../tabs";
import { now } from "../../widgets/RunSummary";
import { StatusIcon } from "../../widgets/StatusIcon";
import { useInSight, usePreview } from "./previews";

/** The run's state in a word or two, and since when it has been so. */
function stateOf(run: Run): [label: string, since: number] {
  const needed = needsYouSince(run);
  if (needed !== null && isWaiting(run)) return ["Waiting", needed];
  if (needed !== null) return [run.attention?.cause === "bell" ? "Rang" : "Notified", needed];
  const began = run.started_at ?? run.created_at;
  if (run.stopping || !run.substate) return [formatOutcome(run), began];
  return [capitalized(run.substate), run.substate_since ?? began];
}

/** What it asks for, unless its lines say that. Or else what it is doing, how far it is, or what it waits for. */
function aboutOf(run: Run, lines: string[]): string {
  const text = unseenAttention(run)?.text.trim();
  const asked = text && !lines.some((line) => line.includes(text)) && text;
  const parent = run.parent && runOf(run.parent).value?.name;
  const program = run.kind === "terminal" && run.substate !== "idle" && run.foreground !== run.name && run.foreground;
  return asked || [parent && `Step of ${parent}`, program, detailOf(run) || run.title].filter(Boolean).join(" · ");
}

/** Only a card that is in sight follows the clock. */
function Elapsed({ since, ticking }: { since: number; ticking: boolean }) {
  const text = formatDuration({ started_at: since, ended_at: null }, ticking ? now.value : now.peek());
  return <span class="duration">{text}</span>;
}

function Icon({ run }: { run: Run }) {
  if (needsYouSince(run) !== null) return <Bell size={14} class="warning" />;
  return run.kind === "terminal" ? <SquareTerminal size={14} class="status" /> : <StatusIcon status={run.status} />;
}

export function RunCard({ id }: { id: string }) {
  const run = runOf(id).value;
  const card = useRef<HTMLLIElement>(null);
  const inSight = useInSight(card);
  const lines = usePreview(inSight && run?.status === "running" ? id : null);
  if (!run) return <li ref={card} hidden />;
  const [label, since] = stateOf(run);
  const about = aboutOf(run, lines);
  return (
    <li class="card" ref={card} data-state={needsYouSince(run) === null ? (run.substate ?? run.status) : "needs-you"}>
      <div class="card-head">
        <Icon run={run} />
        <button class="card-open name" data-item aria-describedby={`state-${id}`} onClick={() => openRun(id)}>
          {run.name}
        </button>
        <span class="subtitle">{formatFolder(run, workspaceOf(run.workspace))}</span>
        <span class="card-state" id={`state-${id}`}>
          {label} <Elapsed since={since} ticking={inSight} />
        </span>
      </div>
      {about && <p class="card-about detail">{about}</p>}
      {run.status === "running" && (
        <div class="card-lines">
          {lines.map((line) => (
            <div>{withoutPadding(line)}</div>
          ))}
        </div>
      )}
    </li>
  );
}
