"""What the supervisor needs from the operating system."""

import sys

if sys.platform == "win32":
    from termbus_supervisor.system.windows import (
        apart,
        become_keeper,
        interpreter,
        on_child_exit,
        on_interrupt,
        reap_orphans,
        replace_self,
        take_bequest,
    )
else:
    from termbus_supervisor.system.posix import (
        apart,
        become_keeper,
        interpreter,
        on_child_exit,
        on_interrupt,
        reap_orphans,
        replace_self,
        take_bequest,
    )

__all__ = [
    "apart",
    "become_keeper",
    "interpreter",
    "on_child_exit",
    "on_interrupt",
    "reap_orphans",
    "replace_self",
    "take_bequest",
]
