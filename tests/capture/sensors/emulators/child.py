"""Running an emulated device and its SDK in a process of their own, since an SDK may crash or exit."""

import faulthandler
import multiprocessing
import subprocess
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

HANG = 30  # seconds after which the child shows where it is stuck, and ends

_device = None


class Remote:
    """Each method call runs on the child's device."""

    def __init__(self, pool):
        self._pool = pool

    def __getattr__(self, method):
        return lambda *arguments, **named: self._pool.submit(_call, method, arguments, named).result()


@contextmanager
def in_child(device_class, folder):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_create, device_class, folder).result()
        yield Remote(pool)


def compile_library(source, library, *flags):
    library.parent.mkdir(parents=True, exist_ok=True)
    command = ["g++", "-std=c++17", "-shared", "-fPIC", *flags, Path(__file__).with_name(source), "-o", library]
    subprocess.run(command, check=True)


def _create(device_class, folder):
    global _device
    _device = device_class(folder)


def _call(method, arguments, named):
    faulthandler.dump_traceback_later(HANG, exit=True)
    try:
        return getattr(_device, method)(*arguments, **named)
    finally:
        faulthandler.cancel_dump_traceback_later()
