/** xterm.js's search, kept away from the selection. It would select its match again whenever output arrives. */

import { SearchAddon } from "@xterm/addon-search";
import type { IMarker, Terminal } from "@xterm/xterm";

export function loadSearch(terminal: Terminal): SearchAddon {
  // The add-on goes on from the selection, so it is given one of its own. A marker follows its row as rows scroll away.
  let match: { row: IMarker; column: number; length: number } | null = null;
  const ownSelection: Pick<Terminal, "select" | "clearSelection" | "getSelectionPosition"> = {
    select(column, row, length) {
      const { baseY, cursorY } = terminal.buffer.active;
      this.clearSelection();
      match = { row: terminal.registerMarker(row - baseY - cursorY), column, length };
    },
    clearSelection() {
      match?.row.dispose();
      match = null;
    },
    getSelectionPosition() {
      if (!match || match.row.isDisposed) return undefined;
      const [y, end] = [match.row.line, match.column + match.length];
      return { start: { x: match.column, y }, end: { x: end % terminal.cols, y: y + Math.floor(end / terminal.cols) } };
    },
  };
  const addon = new SearchAddon();
  terminal.loadAddon({
    activate: () => addon.activate(Object.assign(Object.create(terminal) as Terminal, ownSelection)),
    dispose: () => addon.dispose(),
  });
  return addon;
}
