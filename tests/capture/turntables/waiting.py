"""Acting on a table while it turns."""

import time
from concurrent.futures import ThreadPoolExecutor


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def interrupt(move, when, by):
    """Start a move, call `by` once `when` holds, and end as the move does."""
    with ThreadPoolExecutor() as pool:
        moving = pool.submit(move)
        wait_until(lambda: when() or moving.done())
        by()
        moving.result(timeout=30)
