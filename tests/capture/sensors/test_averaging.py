import numpy as np
import pytest

from capture.sensors.averaging import mean_depth


def mean_of(*readings):
    return mean_depth([np.full((1, 1), reading, np.float32) for reading in readings]).item()


def test_noise_falls_with_the_root_of_the_count():
    depths = np.random.default_rng(0).normal(0.8, 0.002, (9, 100, 100)).astype(np.float32)
    mean = mean_depth(list(depths))
    assert (mean.shape, mean.dtype) == ((100, 100), np.float32)
    assert mean.mean() == pytest.approx(0.8, abs=5e-5)
    assert mean.std() == pytest.approx(0.002 / 3, rel=0.05)


@pytest.mark.parametrize("count", [2, 3, 4, 7])
def test_a_flickering_edge_stays_on_one_surface_or_the_other(count):
    depths = np.random.default_rng(0).choice(np.float32([0, 0.7, 0.72]), (count, 50, 50))
    assert set(mean_depth(list(depths)).astype(float).round(5).flat) == {0, 0.7, 0.72}


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ((0.7,), 0.7),
        ((0.701, 0, 0.703), 0.702),
        ((0.701, 3.0, 0.703), 0.702),
        ((0.9, 0.7, 0.9, 0.7), 0.7),
        ((0, 0.7, 0), 0),
        ((0.7, 0.8, 0.9), 0),
        ((0, 0), 0),
    ],
)
def test_a_pixel_keeps_what_half_of_the_frames_agree_on(readings, expected):
    assert mean_of(*readings) == pytest.approx(expected)
