/** The entry point: signs in, renders the page, restores its tabs and connects. */

import "@fontsource-variable/inter/index.css";
import "@fontsource/jetbrains-mono/400.css";
import "@fontsource/jetbrains-mono/700.css";
import "@xterm/xterm/css/xterm.css";
import "dockview/dist/styles/dockview.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/app.css";
import "./styles/dock.css";
import "./styles/sidebar.css";
import "./styles/tasks.css";
import "./styles/overlays.css";

import { render } from "preact";
import { followRestarts } from "./actions";
import { authState, signIn } from "./api/http";
import { connect } from "./api/socket";
import { App } from "./app/App";
import { type ThemeName, THEMES } from "./contracts";
import { dispatch } from "./dispatch";
import { trackFocus } from "./dock/focus";
import { openInitialTabs } from "./dock/initial-tabs";
import { restoreLayout } from "./dock/layout";
import { acceptFiles } from "./files/sources";
import { showFirstView } from "./navigation";
import { onShortcut } from "./shortcuts";
import { trackAttention } from "./state/attention";
import { trackProcess } from "./state/process";
import { FONT_FAMILY, theme } from "./state/settings";
import { trackStacks } from "./state/stacks";
import { restoreStorage } from "./state/storage-backup";
import { trackTasks } from "./state/tasks";
import { view } from "./state/view";
import { chosenWorkspace, workspace } from "./state/workspaces";
import { activeContent, openRun } from "./tabs";
import { screens } from "./terminal/screen-registry";
import { typeAheadFor } from "./terminal/type-ahead";

/** Read the URL's fragment, and remove it from the address bar and the history, since it can hold the token. */
function consumeFragment(): URLSearchParams {
  const fragment = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  return fragment;
}

function applyTheme(name: ThemeName): void {
  const { style, dataset } = document.documentElement;
  const { foreground, background, ansi } = THEMES[name];
  dataset.theme = name;
  style.setProperty("--text", foreground);
  style.setProperty("--background", background);
  ansi.forEach((colour, index) => style.setProperty(`--ansi-${index}`, colour));
}

async function start(): Promise<void> {
  const fragment = consumeFragment();
  theme.subscribe(applyTheme);
  // Pasting a termbus link into the address bar changes only the fragment, so the browser would not reload.
  addEventListener("hashchange", () => location.reload());
  // xterm.js measures a cell once, so the font must be loaded first.
  const fonts = ["normal", "bold"].map((weight) => document.fonts.load(`${weight} 1em ${FONT_FAMILY}`));
  await Promise.allSettled([signIn(fragment).then(restoreStorage), ...fonts]);
  render(<App />, document.getElementById("page")!);
  if (authState.value !== "granted") return;

  const restored = restoreLayout();
  const run = fragment.get("run");
  const linkedWorkspace = fragment.get("workspace");
  if (linkedWorkspace) chosenWorkspace.value = linkedWorkspace;
  if (run) openRun(run);
  else if (linkedWorkspace) openInitialTabs((one) => one.workspace === workspace.value?.id);
  else showFirstView(restored, () => openInitialTabs(() => true));
  addEventListener("keydown", onShortcut, true);
  trackAttention((id) => screens.has(id), openRun);
  trackFocus();
  const shown = activeContent.value;
  if (shown?.kind === "run" && !linkedWorkspace && !view.value) void typeAheadFor(Promise.resolve({ id: shown.run }));
  trackProcess();
  trackTasks();
  trackStacks();
  acceptFiles();
  followRestarts();
  connect(dispatch);
}

void start();
