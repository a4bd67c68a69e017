"""Refusing a sound model, for the tests of what is done with a refusal."""

from dataclasses import replace

import numpy as np

from reconstruction.model import DoubtfulModelError

REASON = "The views do not fit <b>one</b> object: scan it again."
MISFIT = np.tile(np.array([200, 40, 40], np.uint8), (60, 240, 1))


def refusing(pipeline):
    def refuse(*arguments):
        model = pipeline(*arguments)
        report = model.report.model_copy(update={"refusal": REASON})
        raise DoubtfulModelError(REASON, replace(model, report=report), MISFIT)

    return refuse
