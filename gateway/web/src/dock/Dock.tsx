/** dockview's tabs and splits, with our Preact components rendered into the elements that it asks for. */

import { type ReadonlySignal, signal } from "@preact/signals";
import { createDockview, type GroupPanelPartInitParameters, type IGroupHeaderProps } from "dockview";
import { Columns2, Ellipsis, Plus } from "lucide-preact";
import { type ComponentChild, render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { closeTab, newTerminal, runShownIn, splitTerminal } from "../actions";
import { tabCommands } from "../commands";
import { ProcessPane } from "../panes/ProcessPane";
import { ReplayPane } from "../panes/ReplayPane";
import { RunPane } from "../panes/RunPane";
import { Welcome } from "../panes/Welcome";
import { toastOnError } from "../state/toasts";
import { contentOf, dock, focusTab, setDock, type TabContent } from "../tabs";
import { IconButton } from "../widgets/IconButton";
import { openMenu } from "../widgets/Menu";
import { Tab } from "./Tab";

function slot<P>(className: string, content: (parameters: P) => ComponentChild) {
  const element = Object.assign(document.createElement("div"), { className });
  return {
    element,
    init: (parameters: P) => render(content(parameters), element),
    dispose: () => render(null, element),
  };
}

function renderPane({ api, params }: GroupPanelPartInitParameters) {
  const content = params as TabContent;
  const visible = signal(api.isVisible);
  api.onDidVisibilityChange(({ isVisible }) => (visible.value = isVisible));
  const tab = { id: api.id, visible };
  if (content.kind === "process") return <ProcessPane tab={tab} />;
  return content.kind === "run" ? <RunPane id={content.run} tab={tab} /> : <ReplayPane id={content.run} />;
}

/** The title that the program in the group's visible tab has set. */
function Title({ content }: { content: ReadonlySignal<TabContent | null> }) {
  return <span class="detail title">{runShownIn(content.value)?.title}</span>;
}

function renderGroupButtons({ api, group }: IGroupHeaderProps) {
  const shown = () => (group.activePanel ? contentOf(group.activePanel) : null);
  const content = signal(shown());
  api.onDidActivePanelChange(() => (content.value = shown()));
  const inGroup = (act: (event: MouseEvent) => void) => (event: MouseEvent) => {
    api.setActive();
    act(event);
  };
  return (
    <>
      <Title content={content} />
      <IconButton icon={Plus} label="New terminal here" onClick={inGroup(() => toastOnError(newTerminal()))} />
      <IconButton icon={Columns2} label="Split right" onClick={inGroup(() => toastOnError(splitTerminal("right")))} />
      <IconButton icon={Ellipsis} label="Tab actions" onClick={inGroup((event) => openMenu(event, tabCommands()))} />
    </>
  );
}

/** dockview closes a focused tab on Delete or Backspace by itself, which would leave its shell running unseen. */
function onTabKey(event: KeyboardEvent): void {
  const id = (event.target as HTMLElement).querySelector<HTMLElement>(":scope > .tab-slot > .tab")?.dataset.tab;
  const panel = id && dock.getPanel(id);
  if (!panel) return;
  if (event.key === "Delete") toastOnError(closeTab(panel));
  else if (event.key === "Enter" || event.key === "Backspace") focusTab(panel);
  else return;
  event.preventDefault();
  event.stopPropagation();
}

export function Dock() {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const host = element.current!;
    const api = createDockview(host, {
      theme: { name: "termbus", className: "dockview-theme-dark", dndTabIndicator: "line" },
      disableFloatingGroups: true,
      // Only a mouse drags tabs. A finger scrolls the strip.
      dndStrategy: "html5",
      // dockview would announce a tab's internal id. A screen reader announces each new tab anyway, as it is focused.
      announcements: false,
      // The list of hidden tabs cannot be reached by keyboard. The strip scrolls, and the palette lists every tab.
      disableTabsOverflowList: true,
      defaultTabComponent: "tab",
      createComponent: () => slot("pane-slot", renderPane),
      createTabComponent: () =>
        slot<GroupPanelPartInitParameters>("tab-slot", ({ api, params }) => (
          <Tab api={api} content={params as TabContent} />
        )),
      createRightHeaderActionComponent: () => slot("group-buttons", renderGroupButtons),
      createWatermarkComponent: () => slot("pane-slot", () => <Welcome />),
    });
    api.layout(host.clientWidth, host.clientHeight);
    setDock(api);
    return () => api.dispose();
  }, []);
  return <div class="dock" ref={element} onKeyDownCapture={onTabKey} />;
}
