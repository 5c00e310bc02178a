import type { ReadonlySignal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { markCommands, screenCommands } from "../commands";
import type { Run } from "../contracts";
import { isTouch } from "../state/settings";
import { view } from "../state/view";
import type { Screen } from "../terminal/screen";
import { mountScreen, releaseScreen, retainScreen } from "../terminal/screen-registry";
import { openMenu } from "../widgets/Menu";
import { FindBox } from "./FindBox";

export interface TabState {
  id: string;
  visible: ReadonlySignal<boolean>;
}

export function useScreen(run: Run): Screen {
  const screen = useMemo(() => retainScreen(run), [run.id, run.created_at]);
  useLayoutEffect(() => () => releaseScreen(screen), [screen]);
  return screen;
}

/** A run's terminal, in a tab or expanded in the side bar. */
export function ScreenView({ screen, tab }: { screen: Screen; tab?: TabState }) {
  const container = useRef<HTMLDivElement>(null);
  const visible = !tab || (tab.visible.value && !view.value);
  useLayoutEffect(() => (visible ? mountScreen(screen, container.current!) : undefined), [screen, visible]);

  const showMenu = (event: MouseEvent) => {
    // Shift or a long press opens the browser's own menu, which can paste even where the page may not.
    if (event.shiftKey || isTouch.value) return;
    event.preventDefault();
    if (screen.terminal.modes.mouseTrackingMode === "none") openMenu(event, screenCommands(screen));
  };
  const showMarkMenu = (event: MouseEvent) => {
    const mark = (event.target as Element).closest<HTMLElement>(".command-mark");
    if (!mark) return;
    screen.commands?.select(Number(mark.dataset.number));
    openMenu(event, markCommands(screen), mark);
  };
  return (
    <div class="screen-view">
      <div class="screen-container" ref={container} onContextMenu={showMenu} onClick={showMarkMenu} />
      {screen.findRequests.value > 0 && <FindBox screen={screen} />}
    </div>
  );
}
