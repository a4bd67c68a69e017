"""Keeping what the user does while its answer must wait, and then doing it in order."""

from collections import deque
from collections.abc import Callable

from app.window.state import State


class TypeAhead:
    def __init__(self, state: State, busy: Callable[[], object], most: int = 1000) -> None:
        """Whoever makes `busy` false calls `catch_up`. Presses beyond `most` are those of a key that is held down."""
        self._state, self._busy, self._most = state, busy, most
        self._waiting: deque[tuple[Callable[[], object], bool]] = deque()

    def do(self, run: Callable[[], object], *, waits: bool = True) -> None:
        """Now if it can be. What does not wait for the work still keeps its place behind what does."""
        if not (self._waiting or (waits and self._busy())):
            run()
        elif len(self._waiting) < self._most:
            self._waiting.append((run, waits))

    def catch_up(self) -> None:
        while self._waiting and not (self._waiting[0][1] and self._busy()):
            with self._state.reporting():
                self._waiting.popleft()[0]()

    def clear(self) -> None:
        """After a failure, what was typed ahead would act on something else than was meant."""
        self._waiting.clear()
