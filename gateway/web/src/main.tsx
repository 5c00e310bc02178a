/** Signs in, draws the page, and brings back its tabs. */

import "@fontsource-variable/inter/index.css";
import "@fontsource/jetbrains-mono/400.css";
import "@fontsource/jetbrains-mono/700.css";
import "@xterm/xterm/css/xterm.css";
import "dockview/dist/styles/dockview.css";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/dock.css";
import "./styles/side.css";
import "./styles/overlays.css";

import { effect, untracked } from "@preact/signals";
import { render } from "preact";
import { newTerminal } from "./actions";
import { THEMES, type ThemeName } from "./contracts";
import { restoreLayout } from "./dock/layout";
import { dock, openRun } from "./dock/tabs";
import { App } from "./frame/App";
import { dispatch } from "./link/dispatch";
import { access, signIn } from "./link/http";
import { connect } from "./link/socket";
import { onShortcut } from "./shortcuts";
import { followAttention, type Sight } from "./state/attention";
import { followProcess } from "./state/process";
import { listed, loads } from "./state/runs";
import { FONT_FAMILY, theme } from "./state/settings";
import { followTasks } from "./state/tasks";
import { attempt } from "./state/toasts";
import { workspace, workspaces } from "./state/workspaces";
import { screens } from "./terminal/screens";

/** A first visit opens no more tabs than a person can take in. The rest are in the list of runs. */
const FIRST_TABS = 8;

/** Read the address's fragment, and take it out of the address bar and the history. */
function takeLink(): URLSearchParams {
  const link = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  return link;
}

function applyTheme(name: ThemeName): void {
  const { style, dataset } = document.documentElement;
  const { foreground, background, ansi } = THEMES[name];
  dataset.theme = name;
  style.setProperty("--text", foreground);
  style.setProperty("--ground", background);
  ansi.forEach((colour, index) => style.setProperty(`--ansi-${index}`, colour));
}

/** A first visit shows the terminals that are running, or else starts one. */
function openFirstTabs(): void {
  let done = false;
  effect(() => {
    if (done || !loads.value || !workspaces.value) return;
    done = true;
    untracked(() => {
      if (dock.panels.length) return;
      const terminals = listed.value.filter((run) => run.kind === "terminal" && run.status === "running");
      for (const run of terminals.slice(0, FIRST_TABS).reverse()) openRun(run.id);
      if (!terminals.length && workspace.value) attempt(newTerminal());
    });
  });
}

function sightOf(id: string): Sight {
  const screen = screens.get(id);
  if (!screen) return "not open";
  return screen.shown.peek() && !document.hidden ? "in sight" : "hidden";
}

async function start(): Promise<void> {
  const link = takeLink();
  theme.subscribe(applyTheme);
  // A link that is pasted over this page's address changes only the fragment, which loads nothing.
  addEventListener("hashchange", () => location.reload());
  // xterm.js measures a cell once, so the font must be there first.
  const fonts = ["normal", "bold"].map((weight) => document.fonts.load(`${weight} 1em ${FONT_FAMILY}`));
  await Promise.allSettled([signIn(link), ...fonts]);
  render(<App />, document.getElementById("page")!);
  if (access.value !== "granted") return;

  const restored = restoreLayout();
  const run = link.get("run");
  if (run) openRun(run);
  else if (!restored) openFirstTabs();
  addEventListener("keydown", onShortcut, true);
  followAttention(sightOf, openRun);
  followProcess();
  followTasks();
  connect(dispatch);
}

void start();
