"""What the supervisor needs from the operating system."""

from termbus_supervisor.system.posix import (
    apart,
    become_keeper,
    on_child_exit,
    on_interrupt,
    reap_orphans,
    replace_self,
    take_bequest,
)

__all__ = ["apart", "become_keeper", "on_child_exit", "on_interrupt", "reap_orphans", "replace_self", "take_bequest"]
