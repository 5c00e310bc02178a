import { useSignal } from "@preact/signals";
import type { ISearchOptions } from "@xterm/addon-search";
import { ArrowDown, ArrowUp, X } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { theme } from "../state/settings";
import { forwardKey, keyLetter } from "../terminal/keyboard";
import type { Screen } from "../terminal/screen";
import { NO_AUTOCORRECT } from "../widgets/fields";
import { IconButton } from "../widgets/IconButton";

const HIGHLIGHTS = { dark: ["#4a4020", "#8a6414"], light: ["#fbeeb8", "#f5c451"] } as const;

function searchOptions(text: string): ISearchOptions {
  const [match, active] = HIGHLIGHTS[theme.value];
  return {
    caseSensitive: text !== text.toLowerCase(),
    decorations: {
      matchBackground: match,
      matchOverviewRuler: match,
      activeMatchBackground: active,
      activeMatchColorOverviewRuler: active,
    },
  };
}

export function FindBox({ screen }: { screen: Screen }) {
  const input = useRef<HTMLInputElement>(null);
  const count = useSignal("");
  useLayoutEffect(() => input.current!.focus(), [screen.findRequests.value]);
  useLayoutEffect(() => {
    const results = screen.search.onDidChangeResults(({ resultIndex, resultCount }) => {
      count.value = resultCount ? `${resultIndex + 1 || "?"} of ${resultCount}` : "No matches";
    });
    return () => results.dispose();
  }, [screen]);

  const find = (direction: "findNext" | "findPrevious") => {
    const text = input.current!.value;
    screen.search[direction](text, searchOptions(text));
    if (!text) count.value = "";
  };
  const close = () => {
    screen.search.findNext("");
    screen.findRequests.value = 0;
    // In the side bar, the terminal is not the active tab's.
    screen.terminal.focus();
  };
  const onKey = (event: KeyboardEvent) => {
    const { selectionStart, selectionEnd } = input.current!;
    if (event.key === "Escape") close();
    else if (event.ctrlKey && keyLetter(event) === "C" && selectionStart === selectionEnd) {
      forwardKey(screen.terminal, event);
    }
  };
  // The newest output is at the bottom, so a search goes upwards.
  const onEnter = (event: KeyboardEvent) => event.key === "Enter" && find(event.shiftKey ? "findNext" : "findPrevious");
  return (
    <div class="find" role="search" onKeyDown={onKey}>
      <input
        {...NO_AUTOCORRECT}
        ref={input}
        aria-label="Find"
        placeholder="Find"
        onInput={() => find("findPrevious")}
        onKeyDown={onEnter}
      />
      <output>{count}</output>
      <IconButton icon={ArrowUp} label="Previous match" onClick={() => find("findPrevious")} />
      <IconButton icon={ArrowDown} label="Next match" onClick={() => find("findNext")} />
      <IconButton icon={X} label="Close find" onClick={close} />
    </div>
  );
}
