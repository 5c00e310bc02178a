import { liveCount } from "../state/live-count";
import { type SidebarView, sidebarView } from "../state/settings";
import { ActivityView } from "./ActivityView";
import { ResizeHandle, sidebarWidth } from "./ResizeHandle";
import { RunsView } from "./RunsView";
import { TasksView } from "./TasksView";

const VIEWS = {
  tasks: { label: "Tasks", View: TasksView },
  runs: { label: "Runs", View: RunsView },
  activity: { label: "Activity", View: ActivityView },
};

function LiveCount() {
  const count = liveCount.value;
  return (
    count > 0 && (
      <span class="count" title="Running or queued">
        {count}
      </span>
    )
  );
}

export function Sidebar() {
  const { View } = VIEWS[sidebarView.value];
  return (
    <aside class="sidebar" aria-label="Tasks, runs and activity" style={{ "--width": `${sidebarWidth.value}px` }}>
      <nav aria-label="Views">
        {Object.entries(VIEWS).map(([name, { label }]) => (
          <button aria-pressed={name === sidebarView.value} onClick={() => (sidebarView.value = name as SidebarView)}>
            {label} {name === "runs" && <LiveCount />}
          </button>
        ))}
      </nav>
      <View />
      <ResizeHandle />
    </aside>
  );
}
