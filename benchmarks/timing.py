"""What work costs, and the rows that compare costs."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status)
"""
"""A process's peak memory starts at that of its parent, so a small parent must stand between us and it."""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float | None = None


class Row(NamedTuple):
    name: str
    sizes: str
    ours: Sequence[Cost]
    """Small, and then large if the work has a size."""
    baseline: Sequence[Cost] = ()


def timed(work: Callable, *arguments: object) -> tuple[Cost, object]:
    """The cost in this process, and the result."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments)
    return Cost(time.perf_counter() - wall, time.process_time() - cpu), result


def process(*command: object) -> Cost:
    """The cost of a whole process, with its start."""
    words = list(map(str, command))
    done = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *words], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed: {done.stderr[-1000:]}")
    return Cost(*map(float, done.stdout.split()))


def turnscan(*arguments: object) -> Cost:
    return process(Path(sys.executable).with_name("turnscan"), *arguments)


def baseline(*arguments: object) -> Cost:
    return process(sys.executable, "-m", "benchmarks.baselines", *arguments)
