import numpy as np
import pytest

from capture.virtual.settings import CARMINE, KINECT2
from geometry.color_mapping import color_on_depth
from labeling.masks.labels import InstanceMask, Labels, on_color
from labeling.masks.mask import Mask
from tests.labeling.masks.scenes import cluttered, iou


@pytest.mark.parametrize("sensor", [CARMINE, KINECT2], ids=["carmine", "kinect2"])
def test_labels_reach_the_depth_image_with_instances_apart(sensor):
    frame, truth, silhouettes = cluttered(sensor)
    masks = [InstanceMask(70_000, number, Mask.of(each)) for number, each in enumerate(silhouettes, 1)]
    labels, seen = Labels.of(masks, frame.color.shape).on_depth(frame), color_on_depth(frame)[1]
    np.testing.assert_array_equal(labels.objects, 70_000 * (labels.instances > 0))
    for index in range(len(masks)):
        assert iou(labels.instances == index + 1, truth.silhouette(index, "depth") & seen) > 0.9


def test_what_an_object_hides_from_the_colour_camera_does_not_take_its_label():
    frame, truth, (carton, *_) = cluttered(KINECT2)
    labelled = Labels.of([InstanceMask(1, 1, Mask.of(carton))], carton.shape).on_depth(frame).objects > 0
    own = truth.silhouette(0, "depth")
    assert (frame.depth[labelled] > frame.depth[own].max() + 0.05).mean() < 0.02


def test_labels_of_the_depth_image_reach_the_colour_image():
    frame, truth, (carton, *_) = cluttered(KINECT2)
    assert iou(on_color(truth.silhouette(0, "depth").astype(np.uint8), frame) > 0, carton) > 0.9
