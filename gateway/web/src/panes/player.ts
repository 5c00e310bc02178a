/** asciinema-player, in a file of its own so that it is loaded only for a replay. */

import { create } from "asciinema-player";
import "asciinema-player/dist/bundle/asciinema-player.css";
import { FONT_FAMILY } from "../state/settings";

const LONGEST_PAUSE_S = 2;

export function play(cast: string, place: HTMLElement) {
  return create({ data: cast }, place, {
    autoPlay: true,
    controls: true,
    fit: "both",
    idleTimeLimit: LONGEST_PAUSE_S,
    terminalFontFamily: FONT_FAMILY,
    theme: "termbus",
  });
}
