import pytest

from termbus_ptyworker.screen.avt import AvtEmulator
from termbus_ptyworker.screen.ghostty import GhosttyEmulator
from tests.screens.terminals import new_screen


@pytest.fixture(params=[GhosttyEmulator, AvtEmulator], ids=["ghostty", "avt"])
def emulator(request):
    return request.param


@pytest.fixture
def screen(emulator):
    return new_screen(emulator)
