import { Download, Ellipsis, RotateCw, Square } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { rerun, stopRun } from "../actions";
import { download } from "../api/http";
import { runCommands } from "../commands";
import { formatBytes, formatCommand } from "../format";
import { isLive, runOf } from "../state/runs";
import { detailOf, liveParts } from "../state/steps";
import { toastOnError } from "../state/toasts";
import { usage, watchUsage } from "../state/usage";
import { placeOf } from "../state/workspaces";
import { openRun } from "../tabs";
import { IconButton } from "../widgets/IconButton";
import { openMenu } from "../widgets/Menu";
import { Duration, Outcome, Time } from "../widgets/RunSummary";
import { singleClick } from "../widgets/single-click";
import { StatusIcon } from "../widgets/StatusIcon";

function Usage({ id }: { id: string }) {
  useEffect(() => watchUsage(id), [id]);
  const used = usage.value.get(id);
  return used && <span class="usage">{`${Math.round(used.cpu_percent)}% CPU · ${formatBytes(used.memory)}`}</span>;
}

/** With `nested`, it is a step that stands under its task's row. */
export function RunRow({ id, nested }: { id: string; nested: boolean }) {
  const run = runOf(id).value;
  if (!run) return null;
  const detail = detailOf(run);
  const isReason = !isLive(run) && run.status !== "succeeded";
  const title = [`${run.id}: ${formatCommand(run.argv)}`, detail].filter(Boolean).join("\n");
  return (
    <div class={nested ? "row nested" : "row"}>
      <button class="row-main" title={title} onClick={() => openRun(id)}>
        <StatusIcon status={run.status} />
        <span class="first-line">
          <span class="name">{run.name}</span> <span class="subtitle">{!nested && placeOf(run)}</span>{" "}
          <Time at={run.started_at ?? run.created_at} />
        </span>{" "}
        <span class="second-line">
          <Outcome run={run} /> <Duration run={run} />{" "}
          {run.status === "running" ? <Usage id={id} /> : !isReason && <span class="detail">{detail}</span>}
        </span>
      </button>
      <div class="row-buttons">
        {liveParts(run).length ? (
          <IconButton
            icon={Square}
            label={`Stop ${run.kind}`}
            onClick={singleClick(() => toastOnError(stopRun(run)))}
          />
        ) : (
          <IconButton icon={RotateCw} label="Run again" onClick={singleClick(() => toastOnError(rerun(run)))} />
        )}
        <IconButton icon={Download} label="Download log" onClick={() => toastOnError(download(`runs/${id}/log`))} />
        <IconButton icon={Ellipsis} label="More" onClick={(event) => openMenu(event, runCommands(run))} />
      </div>
      {isReason && detail && <p class="row-reason">{detail}</p>}
    </div>
  );
}
