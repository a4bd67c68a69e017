"""Scan folders as people save them, and as they get damaged."""

import json
import shutil

import cv2
import numpy as np
import pytest

from dataset.scan_folder import ScanFolder
from geometry.errors import InputError
from tests.reconstruction.scans import scan_of, write_scan


@pytest.fixture
def folder(tmp_path):
    return write_scan(scan_of("can", views=12), tmp_path / "thé 扫描 1")


def edit_camera(folder, **depth):
    camera = json.loads((folder / "camera.json").read_text())
    camera["depth"] |= depth
    (folder / "camera.json").write_text(json.dumps(camera))


def assert_reads_as_written(folder):
    scan = ScanFolder(folder)
    with scan.reading_ahead([5]):
        for read, written in zip(scan, scan_of("can", views=12).views, strict=True):
            assert np.array_equal(read.frame.color, written.frame.color)
            assert np.array_equal(read.frame.depth, written.frame.depth)
    assert np.array_equal(scan.empty().depth, scan_of("can", views=12).empty.depth)


def test_a_scan_comes_back_as_written(folder):
    assert_reads_as_written(folder)


def test_untidy_names_and_text_change_nothing(folder):
    for number in range(12):
        (folder / f"color/{number:03d}.png").rename(folder / f"color/d435_rgb_{number + 1}.PNG")
        (folder / f"depth/{number:03d}.png").rename(folder / f"depth/Depth-{number + 1:05d}.png")
    for stray in (".DS_Store", "._d435_rgb_1.PNG", "Thumbs.db"):
        (folder / "color" / stray).write_bytes(b"\0")
    (folder / "color").rename(folder / "Color")
    text = (folder / "camera.json").read_text().replace("\n", "\r\n")
    (folder / "camera.json").unlink()
    (folder / "Camera.JSON").write_bytes(text.encode("utf-8-sig"))
    (folder / "angles.txt").write_bytes(
        ("# degrees\r\n" + "".join(f" {30 * n}\r\n" for n in range(12)) + "\r\n").encode("utf-8-sig")
    )
    assert_reads_as_written(folder)
    assert ScanFolder(folder)[3].angle == pytest.approx(np.pi / 2)


def test_the_depth_offset_is_added_to_readings_only(folder):
    before = ScanFolder(folder)[0].frame.depth
    edit_camera(folder, offset_mm=-13)
    assert ScanFolder(folder)[0].frame.depth == pytest.approx(np.where(before > 0, before - 0.013, 0), abs=1e-6)


def overwrite(path, image):
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def short_jpeg(folder):
    overwrite(folder / "color/004.jpg", ScanFolder(folder)[4].frame.color)
    (folder / "color/004.png").unlink()
    cut_short(folder / "color/004.jpg")


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x10
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "depth/004.png").unlink(), r"004\.png has no image with its number"),
        (lambda folder: cut_short(folder / "color/004.png"), r"004\.png is cut short"),
        (lambda folder: flip_a_byte(folder / "depth/004.png"), r"004\.png is cut short, damaged"),
        (short_jpeg, r"004\.jpg is cut short"),
        (lambda folder: (folder / "depth/004.png").write_bytes(b""), r"004\.png is cut short"),
        (lambda folder: overwrite(folder / "depth/004.png", np.ones((240, 320), np.uint8)), r"004\.png is 8-bit"),
        (lambda folder: overwrite(folder / "color/004.png", np.ones((48, 64, 3), np.uint8)), r"64x48.*320x240"),
        (lambda folder: shutil.copy(folder / "color/004.png", folder / "color/4.png"), "same number"),
        (lambda folder: shutil.copy(folder / "color/004.png", folder / "color/best.png"), r"best\.png has no number"),
        (lambda folder: edit_camera(folder, unit_mm=1000), "unit_mm"),
        (lambda folder: edit_camera(folder, unit_mm=0.001), "unit_mm"),
        (lambda folder: edit_camera(folder, fx=0.8), "in pixels"),
        (lambda folder: edit_camera(folder, distorsion=[0.1]), "distorsion"),
        (lambda folder: edit_camera(folder, width=100_000), "width"),
        (lambda folder: cut_short(folder / "camera.json"), r"camera\.json"),
        (lambda folder: (folder / "camera.json").unlink(), r"camera\.json is missing"),
        (lambda folder: shutil.rmtree(folder / "depth"), "depth is missing"),
        (lambda folder: (folder / "angles.txt").write_text("0\n30\n"), "2 angles for 12 views"),
        (lambda folder: (folder / "angles.txt").write_text("0\n5,625\n"), "Line 2"),
        (lambda folder: (folder / "rig.json").write_text('{"table_from_camera": [[1]]}'), r"rig\.json.*4x4"),
    ],
)
def test_bad_input_gets_one_sentence_that_names_it(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message) as raised:
        list(ScanFolder(folder))
    assert "\n" not in str(raised.value)
