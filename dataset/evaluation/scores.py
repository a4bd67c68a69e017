"""What every task shares: the breakdown of its scores, and the table of several runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Figures = dict[str, float]
"""Shares from 0 to 1, by name. The first is the task's main one."""

LEAST_VISIBLE = 0.1
"""As in BOP, nobody is expected to find an instance of which less is in sight."""
OCCLUSIONS = {"under 20%": 0.2, "20-50%": 0.5, "over 50%": np.inf}
DISTANCES = {"under 0.75 m": 0.75, "0.75-1 m": 1.0, "1-1.5 m": 1.5, "over 1.5 m": np.inf}


class Target(NamedTuple):
    """An instance in one image. What is not known of it is None."""

    sensor: str
    visible_share: float | None
    distance: float | None


class Subset(NamedTuple):
    chosen: np.ndarray
    """Which targets count. The others are neither to be found nor wrong to find."""
    sensor: str | None = None
    """If given, only its images count."""


class Row(NamedTuple):
    instances: int
    figures: Figures


@dataclass(frozen=True)
class Scores:
    overall: Row
    by: dict[str, dict[str, Row]]
    """Under "sensor", "occlusion" and "distance"."""

    def as_dict(self) -> dict:
        def plain(row: Row) -> dict:
            return {"instances": row.instances} | row.figures

        groups = {f"by_{kind}": {name: plain(row) for name, row in rows.items()} for kind, rows in self.by.items()}
        return plain(self.overall) | groups


def broken_down(targets: Sequence[Target], score: Callable[[Subset], Figures]) -> Scores:
    def row(chosen: np.ndarray, sensor: str | None = None) -> Row:
        return Row(int(chosen.sum()), score(Subset(chosen, sensor)))

    def binned(values: np.ndarray, limits: dict[str, float]) -> dict[str, Row]:
        bins = np.searchsorted(list(limits.values()), values, side="right")  # NaN falls past the last
        return {name: row(bins == number) for number, name in enumerate(limits) if (bins == number).any()}

    sensors = np.array([target.sensor for target in targets])
    shares, distances = np.array([target[1:] for target in targets], float).T
    by = {
        "sensor": {sensor: row(sensors == sensor, sensor) for sensor in sorted(set(sensors.tolist()))},
        "occlusion": binned((1 - shares).round(9), OCCLUSIONS),
        "distance": binned(distances, DISTANCES),
    }
    return Scores(row(np.ones(len(targets), bool)), by)


def mean_iou(counts: np.ndarray, chosen: np.ndarray) -> float:
    """`counts` has rows of a target's number or -1, its class or 0, a predicted class, and how many pixels or points.

    The mean is over the classes that the chosen targets have. Background is no class, but what is claimed of it counts.
    """
    _, true, predicted, count = counts[np.append(chosen, True)[counts[:, 0]]].T
    ious = [
        count[(true == each) & (predicted == each)].sum() / count[(true == each) | (predicted == each)].sum()
        for each in np.unique(true[true > 0])
    ]
    return float(np.mean(ious)) if ious else 0.0


def confusion(targets: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The rows that `mean_iou` takes, from arrays of one shape."""
    some = (true > 0) | (predicted > 0)
    columns = [column[some].astype(np.int64) for column in (targets + 1, true, predicted)]
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    codes, counts = np.unique(np.ravel_multi_index(columns, sizes), return_counts=True)
    return np.column_stack([*np.unravel_index(codes, sizes), counts]) - (1, 0, 0, 0)


@dataclass(frozen=True)
class Run:
    name: str
    scores: Scores
    source: str | None = None
    """The sensor whose labels it was trained on."""
    adapted: bool = False
    """Whether it also used a method meant to carry it over to other sensors."""

    def on(self, sensor: str) -> float:
        return next(iter(self.scores.by["sensor"][sensor].figures.values()))


class Transfer(NamedTuple):
    score: float
    gap_closed: float | None
    """0 at the source's plain run, and 1 at the run trained on the target. None without both, or without a gap."""


def transfers(runs: Sequence[Run]) -> dict[str, dict[str, Transfer]]:
    """The main figure of each run on each target sensor."""
    plain = {run.source: run for run in runs if run.source and not run.adapted}

    def cell(run: Run, target: str) -> Transfer:
        if run.source not in plain or target not in plain:
            return Transfer(run.on(target), None)
        floor, ceiling = plain[run.source].on(target), plain[target].on(target)
        return Transfer(run.on(target), (run.on(target) - floor) / (ceiling - floor) if ceiling > floor else None)

    return {run.name: {target: cell(run, target) for target in run.scores.by["sensor"]} for run in runs}
