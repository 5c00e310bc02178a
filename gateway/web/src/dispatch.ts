/** Routes each message from the gateway to the screen or the state that it is for. */

import { runIdOf } from "./api/codec";
import { connection } from "./api/socket";
import type { GatewayMessage } from "./contracts";
import { addActivity, loadActivity } from "./state/activity";
import { loadRuns, storeRun } from "./state/runs";
import { onStacksChanged } from "./state/stacks";
import { showError } from "./state/toasts";
import { loadProfiles, loadWorkspaces } from "./state/workspaces";
import { onGreeting, onInputRefused, onTyped } from "./terminal/input";
import { screens } from "./terminal/screen-registry";

/** About as long as the supervisor takes to replace a service. */
const RELOAD_RETRY_MS = 1000;

let reloadTimer = 0;

export function dispatch(message: GatewayMessage): void {
  switch (message.type) {
    case "data":
    case "reset":
    case "size":
    case "skipped":
      return screens.get(runIdOf(message.topic))?.feed.receive(message);
    case "ended":
      screens.get(message.run.id)?.feed.receive(message);
      return storeRun(message.run);
    case "runs":
      return storeRun(message.run);
    case "activity":
      addActivity(message.entry);
      if (message.entry.type.startsWith("Workspace")) loadWorkspaces().catch(reloadSoon);
      return;
    case "typed":
      return onTyped(message);
    case "stacks":
      return onStacksChanged();
    case "resync":
      onGreeting(message);
      return reloadState();
    case "error":
      if (message.about === "input") return onInputRefused(message);
      return message.topic ? screens.get(runIdOf(message.topic))?.onError(message) : showError(message.message);
  }
}

function reloadState(): void {
  Promise.all([loadRuns(), loadWorkspaces(), loadActivity(), loadProfiles()]).catch(reloadSoon);
}

function reloadSoon(): void {
  clearTimeout(reloadTimer);
  if (connection.value === "open") reloadTimer = window.setTimeout(reloadState, RELOAD_RETRY_MS);
}
