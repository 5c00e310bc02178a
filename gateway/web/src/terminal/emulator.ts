/** An xterm.js terminal, set up to agree with the worker's screen. */

import { FitAddon } from "@xterm/addon-fit";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { type ITerminalOptions, type ITheme, Terminal } from "@xterm/xterm";
import { type ThemeName, THEMES } from "../contracts";
import { FONT_FAMILY, fontSize, screenReader, theme } from "../state/settings";
import { LINK, openLink } from "./links";
import { silenceQueries } from "./queries";
import { widths } from "./widths";

export interface TerminalSize {
  cols: number;
  rows: number;
}

/** As much as the worker keeps by default. */
const SCROLLBACK = 5000;
/** The worker's default limit on either dimension. */
const MAX_CELLS = 1000;
const MIN_CONTRAST = 3;
const DEFAULT_SIZE: TerminalSize = { cols: 80, rows: 24 };
const COLOURS = ["Black", "Red", "Green", "Yellow", "Blue", "Magenta", "Cyan", "White"];
const ANSI_NAMES = [...COLOURS.map((name) => name.toLowerCase()), ...COLOURS.map((name) => `bright${name}`)];

function coloursOf(name: ThemeName): ITheme {
  const { ansi, ...basic } = THEMES[name];
  const named = Object.fromEntries(ANSI_NAMES.map((colour, index) => [colour, ansi[index]]));
  return { ...basic, ...named, cursorAccent: basic.background, selectionBackground: `${named.blue}55` };
}

const PALETTES = { dark: coloursOf("dark"), light: coloursOf("light") };

/** The xterm.js options that depend on the user's settings. */
export const optionsFromSettings = (): ITerminalOptions => ({
  theme: PALETTES[theme.value],
  // Many programs choose their colours for a dark background.
  minimumContrastRatio: theme.value === "light" ? MIN_CONTRAST : 1,
  fontSize: fontSize.value,
  screenReaderMode: screenReader.value,
});

export function createEmulator(options: ITerminalOptions = {}) {
  const terminal = new Terminal({
    allowProposedApi: true,
    fontFamily: FONT_FAMILY,
    scrollback: SCROLLBACK,
    macOptionClickForcesSelection: true,
    // A program can write any bytes, and xterm.js would log each sequence that it cannot parse.
    logLevel: "off",
    // An OSC 8 link's text can differ from its URL, so a tooltip shows the URL.
    linkHandler: {
      activate: openLink,
      hover: (_event, link) => terminal.element?.setAttribute("title", link),
      leave: () => terminal.element?.removeAttribute("title"),
    },
    ...optionsFromSettings(),
    ...options,
  });
  terminal.unicode.register(widths);
  terminal.unicode.activeVersion = widths.version;
  silenceQueries(terminal.parser);
  terminal.loadAddon(new WebLinksAddon(openLink, { urlRegex: LINK }));
  const fitter = new FitAddon();
  terminal.loadAddon(fitter);

  /** The size that would fill the terminal's parent, if that is on the page. */
  function availableSize(): TerminalSize | null {
    const size = terminal.element?.parentElement?.clientHeight ? fitter.proposeDimensions() : undefined;
    return size?.cols ? { cols: Math.min(size.cols, MAX_CELLS), rows: Math.min(size.rows, MAX_CELLS) } : null;
  }
  return { terminal, availableSize };
}

/** The size that a terminal would have in a pane of so many pixels, for a run that has yet to start. */
export function measure(width: number, height: number): TerminalSize {
  const pane = document.body.appendChild(
    Object.assign(document.createElement("div"), { className: "screen measuring" }),
  );
  Object.assign(pane.style, { width: `${width}px`, height: `${height}px` });
  const { terminal, availableSize } = createEmulator();
  terminal.open(pane);
  const size = availableSize();
  terminal.dispose();
  pane.remove();
  return size ?? DEFAULT_SIZE;
}
