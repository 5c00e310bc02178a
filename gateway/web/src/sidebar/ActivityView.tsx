import { Info } from "lucide-preact";
import type { Activity } from "../contracts";
import { formatActivity, formatMessage } from "../format";
import { activity, loadOlderActivity } from "../state/activity";
import { toastOnError } from "../state/toasts";
import { openRun } from "../tabs";
import { EmptyState } from "../widgets/EmptyState";
import { Time } from "../widgets/RunSummary";
import { StatusIcon } from "../widgets/StatusIcon";
import { VirtualList } from "../widgets/VirtualList";

function ActivityRow({ entry }: { entry: Activity }) {
  const run = entry.type.startsWith("Run") ? entry.id : null;
  const message = formatMessage(entry);
  return (
    <div class="row">
      <button class="row-main" aria-disabled={!run} onClick={() => run && openRun(run)}>
        {run && entry.status ? <StatusIcon status={entry.status} /> : <Info size={14} class="status" />}
        <span class="first-line">
          <span class="name">{entry.name ?? entry.id ?? entry.workspace}</span> <Time at={entry.at} />
        </span>{" "}
        <span class="second-line">{formatActivity(entry)}</span>
      </button>
      {message && <p class="row-reason">{message}</p>}
    </div>
  );
}

export function ActivityView() {
  if (!activity.value.length) return <EmptyState title="Nothing has happened yet" />;
  return (
    <VirtualList
      label="Activity"
      items={activity.value}
      keyOf={(entry) => entry.seq}
      renderItem={(entry) => <ActivityRow entry={entry} />}
      onNearEnd={() => toastOnError(loadOlderActivity())}
    />
  );
}
