"""Turns a screen's state into the escape sequences that rebuild it in xterm.js.

The command line finds the scrollback by two rules: it follows the last title, and no other part has a line feed.
"""

from termbus_ptyworker.screen import palette
from termbus_ptyworker.screen.emulator import DEFAULT_PEN, Buffer, EmulatorState
from termbus_ptyworker.screen.interpreter import Interpreter
from termbus_ptyworker.screen.modes import set_margins
from termbus_ptyworker.screen.paint import paint_line, place_cursor, wrapped_lines

# Cancels a half-read sequence, resets, and then undoes what xterm.js's reset leaves alone.
_RESET = "\x18\x1bc\x1b[?25h\x1b[20l" + palette.RESET


def rebuild(state: EmulatorState, interpreter: Interpreter) -> str:
    keyboard = interpreter.modes.keyboard
    parts = [_RESET, interpreter.palette.replay(), keyboard.replay_level(), keyboard.replay_stack(alternate=False)]
    if (alternate_stack := keyboard.replay_stack(alternate=True)) and not state.alternate:
        parts.append(f"\x1b[?47h{alternate_stack}\x1b[?47l")
    parts += [_title(title) + "\x1b[22;2t" for title in interpreter.stacked_titles]
    parts.append(_title(interpreter.title))
    if state.history:
        parts.append(state.history + "\r\n" * (len(state.primary.rows) - 1))
    parts.append(_paint(state.primary))
    if state.alternate:
        # Mode 1049 saves the cursor. Terminals that share their margins between the buffers need the `CSI r`.
        parts += [set_margins(interpreter.modes.hidden_margins), _saved_cursor(state.primary), "\x1b[?1049h"]
        parts += [alternate_stack, DEFAULT_PEN, "\x1b[r\x1b[2J", _paint(state.alternate)]
    shown = state.alternate or state.primary
    parts += [_saved_cursor(shown), "\x1b7", state.tab_stops, interpreter.modes.replay()]
    parts.append(place_cursor(state.cursor, shown.rows[state.cursor.y].cells, interpreter.modes.origin_row))
    parts += [interpreter.modes.replay_ansi(), state.print_settings]
    return "".join(parts)


def _title(title: str) -> str:
    return f"\x1b]2;{title}\x1b\\"


def _paint(buffer: Buffer) -> str:
    parts, y = [], 1
    for line in wrapped_lines(buffer.rows):
        parts.append(f"\x1b[{y}H{paint_line(line)}")
        y += len(line)
    return "".join(parts)


def _saved_cursor(buffer: Buffer) -> str:
    saved = buffer.saved
    return f"\x1b[{saved.y + 1};{saved.x + 1}H{saved.pen}"
