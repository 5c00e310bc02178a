import {
  Bell,
  ChevronDown,
  Command,
  Folder,
  House,
  Layers,
  PanelLeft,
  Play,
  Plus,
  RotateCw,
  Search,
  Server,
  Settings,
  Square,
} from "lucide-preact";
import {
  launchCommands,
  NEW_TERMINAL,
  NEXT_NEEDING_YOU,
  OVERVIEW,
  PALETTE,
  SEARCH,
  workspaceCommands,
} from "../commands";
import { openSettingsDialog } from "../dialogs/Settings";
import { showTabs, showView } from "../navigation";
import { needingYou } from "../state/needs-you";
import { controlProcess, describeProcess, processRun } from "../state/process";
import { isLive } from "../state/runs";
import { sidebarOpen } from "../state/settings";
import { workspaceStack } from "../state/stacks";
import { toastOnError } from "../state/toasts";
import { view } from "../state/view";
import { workspace } from "../state/workspaces";
import { openTab } from "../tabs";
import { executeCommand } from "../widgets/command";
import { IconButton } from "../widgets/IconButton";
import { openMenu } from "../widgets/Menu";
import { StatusIcon } from "../widgets/StatusIcon";

function ProcessControls() {
  const run = processRun();
  const live = !!run && isLive(run);
  const control = (verb: Parameters<typeof controlProcess>[0]) => () => toastOnError(controlProcess(verb));
  return (
    <div class="process" role="group" aria-label="The workspace's process">
      <button class="plain" aria-label="Process" title={describeProcess()} onClick={() => openTab({ kind: "process" })}>
        {run ? <StatusIcon status={run.status} /> : <Server size={14} />}
        <span class="wide-only">Process</span>
      </button>
      {live && <IconButton icon={Square} label="Stop process" onClick={control("stop")} />}
      {live && <IconButton icon={RotateCw} label="Restart process" onClick={control("restart")} />}
      {!live && workspace.value?.process && <IconButton icon={Play} label="Start process" onClick={control("start")} />}
    </div>
  );
}

function OverviewButtons() {
  const count = needingYou.value.length;
  return (
    <div class="overview-buttons">
      <button
        class="plain"
        aria-label="Overview"
        aria-pressed={view.value?.kind === "overview"}
        title={`Overview (Ctrl+Shift+${OVERVIEW.key})`}
        onClick={() => executeCommand(OVERVIEW)}
      >
        <House size={14} />
        <span class="wide-only">Overview</span>
      </button>
      {count > 0 && (
        <button
          class="needs-you"
          aria-label={`Next that needs you, of ${count}`}
          title={`Go to the next that needs you (Ctrl+Shift+${NEXT_NEEDING_YOU.key})`}
          onClick={() => executeCommand(NEXT_NEEDING_YOU)}
        >
          <Bell size={13} />
          {count}
        </button>
      )}
    </div>
  );
}

function StackButton({ root }: { root: string }) {
  const shown = view.value?.kind === "stack" && view.value.root === root;
  return (
    <button
      class="plain wide-only"
      aria-pressed={shown}
      onClick={() => (shown ? showTabs() : showView({ kind: "stack", root }))}
    >
      <Layers size={14} />
      Stack
    </button>
  );
}

export function Toolbar() {
  const current = workspace.value;
  return (
    <header class="toolbar">
      <IconButton
        icon={PanelLeft}
        label="Side bar"
        expanded={sidebarOpen.value}
        onClick={() => (sidebarOpen.value = !sidebarOpen.value)}
      />
      <h1>termbus</h1>
      <OverviewButtons />
      <button
        class="plain workspace"
        aria-haspopup="menu"
        aria-label={`Workspace: ${current?.name ?? "none"}`}
        title={current?.root}
        onClick={(event) => openMenu(event, workspaceCommands())}
      >
        <Folder size={14} />
        <span class="name">{current?.name ?? "No workspace"}</span>
        <ChevronDown size={14} />
      </button>
      <ProcessControls />
      {workspaceStack.value && <StackButton root={workspaceStack.value.root} />}
      <span class="spacer" />
      <div class="split-button">
        <button
          aria-label="New terminal"
          title={`Ctrl+Shift+${NEW_TERMINAL.key}`}
          onClick={() => executeCommand(NEW_TERMINAL)}
        >
          <Plus size={14} />
          <span class="wide-only">New terminal</span>
        </button>
        <IconButton
          icon={ChevronDown}
          label="Choose a profile or folder"
          onClick={(event) => openMenu(event, launchCommands())}
        />
      </div>
      <span class="wide-only">
        <IconButton
          icon={Search}
          label={`Search all output (Ctrl+Shift+${SEARCH.key})`}
          onClick={() => executeCommand(SEARCH)}
        />
      </span>
      <IconButton
        icon={Command}
        label={`All commands (Ctrl+Shift+${PALETTE.key})`}
        onClick={() => executeCommand(PALETTE)}
      />
      <IconButton icon={Settings} label="Settings" onClick={openSettingsDialog} />
    </header>
  );
}
