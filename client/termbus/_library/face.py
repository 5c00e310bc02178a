"""What a handle knows without asking."""

from termbus._library.link import Link
from termbus_contracts.runs import Run


class HandleFace:
    def __init__(self, link: Link) -> None:
        self._subject = link

    @property
    def run(self) -> Run:
        """The run as it was last seen. `refresh` asks again."""
        return self._subject.run

    @property
    def id(self) -> str:
        return self.run.id

    @property
    def pid(self) -> int | None:
        """None for a run that was last seen queued, or that never started."""
        return self.run.pid

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of run {self.id}: {self.run.name!r}, {self.run.status}>"
