"""What all kinds of probe have in common: a last result, and the pace of their tries."""

import asyncio
import time
from abc import ABC, abstractmethod
from typing import NamedTuple

from termbus_workercore.live_run import LiveRun


class Pace(NamedTuple):
    """The pause between tries is a share of the run's age, so readiness is noticed late by no more than that share."""

    share: float
    shortest: float
    longest: float


class Prober(ABC):
    def __init__(self, run: LiveRun, subject: str) -> None:
        assert run.life.process is not None
        self.run = run
        self.started_at = run.life.process.started_at
        self.subject = subject
        """The probe, as a message names it."""
        self.last_result = "its first try did not finish"
        self.has_tried = asyncio.Event()

    @abstractmethod
    async def wait(self) -> bool:
        """True once the run is ready. False if further tries would be of no use."""

    async def clean_up(self) -> None:  # noqa: B027
        """Called once `wait` has ended and the answer is on its way."""

    def not_yet(self, result: str) -> None:
        self.last_result = result
        self.has_tried.set()

    async def pause(self, pace: Pace) -> None:
        await asyncio.sleep(min(max((time.time() - self.started_at) * pace.share, pace.shortest), pace.longest))
