from contextlib import ExitStack

import pytest
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from tests.capture.turntables.grbl_stand_in import GrblStandIn
from tests.capture.turntables.simulated_board import SimulatedBoard


@pytest.fixture
def held():
    """Enters a context until the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def new_board(held):
    return lambda **options: held(SimulatedBoard(**options))


@pytest.fixture
def new_grbl(held):
    return lambda settings=None: held(GrblStandIn(settings or {}))


@pytest.fixture(autouse=True)
def plug_in(monkeypatch):
    """Lists a port as a USB device. No other port is listed, so no test reaches a real board."""
    listed = []
    monkeypatch.setattr(list_ports, "comports", lambda: listed)

    def plug(port, vendor=0x2341, product=0x0043):
        listed.append(info := ListPortInfo(port))
        info.vid, info.pid = vendor, product

    return plug
