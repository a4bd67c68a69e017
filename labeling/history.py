"""Undo and redo. States are immutable and share what they have in common, so a step costs little."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from labeling.instances import Annotations

MOST_STEPS = 200


class Step(NamedTuple):
    gesture: str
    state: Annotations
    """On the far side of the gesture."""


@dataclass(frozen=True)
class History:
    present: Annotations
    past: tuple[Step, ...] = ()
    future: tuple[Step, ...] = ()

    def then(self, gesture: str, state: Annotations) -> Self:
        return type(self)(state, (*self.past, Step(gesture, self.present))[-MOST_STEPS:])

    def undone(self) -> Self:
        if not self.past:
            return self
        gesture, state = self.past[-1]
        return type(self)(self._keeping_ids(state), self.past[:-1], (*self.future, Step(gesture, self.present)))

    def redone(self) -> Self:
        if not self.future:
            return self
        gesture, state = self.future[-1]
        return type(self)(self._keeping_ids(state), (*self.past, Step(gesture, self.present)), self.future[:-1])

    def rewritten(self, change: Callable[[Annotations], Annotations]) -> Self:
        """For what a gesture brings about later, such as a score: it is no step of its own."""
        past, future = (tuple(Step(name, change(state)) for name, state in steps) for steps in (self.past, self.future))
        return replace(self, present=change(self.present), past=past, future=future)

    def _keeping_ids(self, state: Annotations) -> Annotations:
        """An undone instance's id is not given out again."""
        return state.changed(last_id=max(state.last_id, self.present.last_id))
