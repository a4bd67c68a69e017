"""Checking a whole project, with the poses that nobody has scored yet."""

from functools import partial

from app.jobs.scoring import score, unscored
from app.jobs.workbench import Workbench
from dataset.check.findings import Finding, check_project
from dataset.project.project import Project
from dataset.project.scenes import Scene
from geometry.progress import Progress, silent
from labeling.instances import Annotations


def check_all(project: Project, progress: Progress = silent) -> list[Finding]:
    """It writes nothing."""
    return check_project(project, scorer=partial(scored, progress=progress), progress=progress)


def scored(scene: Scene, annotations: Annotations, progress: Progress = silent) -> Annotations:
    """With every pose scored. Nothing is saved."""
    if not annotations.instances:
        return annotations
    bench = Workbench(scene)
    return score(bench, annotations, progress).applied(annotations) if unscored(bench, annotations) else annotations
