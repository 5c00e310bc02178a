import type { DockviewPanelApi } from "dockview";
import { Film, Server, SquareTerminal, X } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { closeTab } from "../actions";
import { tabCommands } from "../commands";
import { openRenameDialog } from "../dialogs/Rename";
import { badges } from "../state/attention";
import { processRun } from "../state/process";
import { isLive, runOf } from "../state/runs";
import { toastOnError } from "../state/toasts";
import { placeOf } from "../state/workspaces";
import { dock, focusTab, revealActiveTab, type TabContent } from "../tabs";
import { openMenu } from "../widgets/Menu";
import { StatusIcon } from "../widgets/StatusIcon";

const MIDDLE_BUTTON = 1;

export function Tab({ api, content }: { api: DockviewPanelApi; content: TabContent }) {
  const run = content.kind === "process" ? processRun() : runOf(content.run).value;
  const name = content.kind === "process" ? "Process" : (run?.name ?? content.run);
  const subtitle = content.kind === "replay" ? "replay" : run ? placeOf(run) : "";
  const badge = run && content.kind !== "replay" ? badges.value.get(run.id) : undefined;
  const title = [name, subtitle, badge].filter(Boolean).join(" ");
  useEffect(() => api.setTitle(title), [title]);
  useEffect(() => revealActiveTab(api.group), [name, subtitle]);

  const panel = () => dock.getPanel(api.id)!;
  const close = (event: MouseEvent) => {
    event.stopPropagation();
    toastOnError(closeTab(panel()));
  };
  const showMenu = (event: MouseEvent) => {
    event.preventDefault();
    api.setActive();
    openMenu(event, tabCommands());
  };
  const Icon = { process: Server, replay: Film, run: SquareTerminal }[content.kind];
  const showsStatus = content.kind === "run" && run && (run.kind === "task" || !isLive(run));
  return (
    <div
      class="tab"
      data-tab={api.id}
      title={[name, run?.title, run?.current_dir ?? run?.cwd].filter(Boolean).join("\n")}
      onClick={() => focusTab(panel())}
      onAuxClick={(event) => event.button === MIDDLE_BUTTON && close(event)}
      onDblClick={() => run && openRenameDialog(run)}
      onContextMenu={showMenu}
    >
      {showsStatus ? <StatusIcon status={run.status} /> : <Icon size={14} />}
      <span class="name">{name}</span> <span class="subtitle">{subtitle}</span>
      {badge && <span class="badge" data-badge={badge} />}
      {/* Not a <button>, because ARIA allows none inside a tab. From the keyboard, Delete closes the tab. */}
      <span class="close" title="Close" onPointerDown={(event) => event.preventDefault()} onClick={close}>
        <X size={14} />
      </span>
    </div>
  );
}
