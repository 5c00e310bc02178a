"""The terminal that this command runs in: its keyboard, its size and its job control."""

import sys

if sys.platform == "win32":
    from termbus_cli.console import windows as _system
else:
    from termbus_cli.console import posix as _system

TERMINATING_SIGNALS = _system.TERMINATING_SIGNALS
raw_mode = _system.raw_mode
line_mode = _system.line_mode
read_input = _system.read_input
write_all = _system.write_all
on_resize = _system.on_resize
on_suspend = _system.on_suspend
outputs_are_one_file = _system.outputs_are_one_file
shell_awaits_sigint = _system.shell_awaits_sigint
terminal_id = _system.terminal_id
