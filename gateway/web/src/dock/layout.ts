/** The layout between visits. A window keeps its own over a reload, and a new window starts from the latest. */

import type { SerializedDockview } from "dockview";
import { recall, remember } from "../state/storage";
import { dock, focusTab } from "./tabs";

/** Whether there was a layout to bring back. */
export function restoreLayout(): boolean {
  const saved = recall("layout", recall<SerializedDockview | null>("layout", null), "sessionStorage");
  try {
    if (saved) dock.fromJSON(saved);
  } catch {
    dock.clear();
  }
  dock.groups.filter((group) => !group.panels.length).forEach((group) => dock.removeGroup(group));
  focusTab();
  dock.onDidLayoutChange(() => {
    const layout = dock.toJSON();
    remember("layout", layout);
    remember("layout", layout, "sessionStorage");
  });
  return saved !== null;
}
