"""The platform's way to read and set traits."""

import sys

if sys.platform == "linux":
    from termbus._traits.linux.confinement import machine, read_confinement
    from termbus._traits.linux.traits import SETTERS, read_traits
elif sys.platform == "win32":
    from termbus._traits.windows import SETTERS, machine, read_confinement, read_traits
else:
    from termbus._traits.posix import SETTERS, machine, read_confinement, read_traits

__all__ = ["SETTERS", "machine", "read_confinement", "read_traits"]
