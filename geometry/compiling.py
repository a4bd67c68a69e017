"""Compiling with numba, and loading what it compiled before without waking its whole compiler."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_REORDER_ONLY = {"contract", "reassoc", "arcp", "nsz"}  # full fastmath would assume that there is no NaN or infinity


class _QuickCache(FunctionCache):
    """numba's own cache first imports all that it could ever compile, which takes longer than meshing does."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the time to compile again
            super().save_overload(sig, data)


def compiled(function: Callable) -> Any:
    """A serial loop that releases the GIL. numba's own threads can abort when two callers meet."""
    dispatcher = numba.njit(function, nogil=True, fastmath=_REORDER_ONLY, error_model="numpy")
    with suppress(RuntimeError):  # neither the installation nor the home folder can be written
        dispatcher._cache = _QuickCache(function)
    return dispatcher
