"""A recording gives the same trials however it was saved, or a message that names the cause."""

import re

import numpy as np
import pytest
import rigs
import tracks

import tachphys
from tachphys import InputError
from tachphys.studies.fitting.recording import read_files, read_recording
from tachphys.studies.fitting.smoothing import beginning, noise_of

TIME = np.arange(8) / 25
TRACK = np.round(tracks.slide(TIME, 0.3, 12, 2.5), 4)
ROWS = np.column_stack([TIME, TRACK])
TWO = rigs.scene([rigs.box("=left", 0.1, [0, 0, 0]), rigs.box("Right", 0.1, position=[1, 0, 0]), rigs.floor()])


def text(header="time,x,y,z", rows=ROWS, delimiter=",", mark="."):
    lines = [delimiter.join(f"{value:.10g}".replace(".", mark) for value in row) for row in rows]
    return "\n".join([header, *lines]) + "\n"


def read(data, scene=None):
    return read_recording([("track.csv", data if isinstance(data, bytes) else data.encode())], scene or tracks.block())


MILLIMETRES = ROWS * 1000
SAVED = {
    "a mark and CRLF": text().replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": text("time\tx\ty\tz", delimiter="\t").encode("utf-16"),
    "German": "sep=;\n" + text("Time;X;Y;Z", delimiter=";", mark=","),
    "quoted decimal commas": re.sub(r"-?\d+\.\d+", lambda found: '"' + found[0].replace(".", ",") + '"', text()),
    "Tracker": "mass A,,,\n" + text("t,x,y,z,v_{x},", np.column_stack([ROWS, np.full(8, np.nan)])),
    "units": text("Time (ms),x [mm],y/mm,z_mm", MILLIMETRES),
    "a row of units": text("t,X,Y,Z\nms,mm,mm,mm", MILLIMETRES),
    "Kinovea": "# Coords (x,y:cm; t:time)\n" + text("T X Y Z", ROWS * [1, 100, 100, 100], " "),
    "a clock": re.sub(r"^0", "0:00:00", text(), flags=re.MULTILINE),
    "thousands": "t;x (mm);y (mm);z (mm)\n"
    + "\n".join(";".join(f"{v:,.2f}" for v in row) for row in ROWS * [1, 1e3, 1e3, 1e3]).translate({44: 46, 46: 44}),
    "unsorted, with a row twice": text(rows=ROWS[[3, 1, 0, 2, 7, 6, 4, 5, 3]]),
    "extra columns": text("frame,z,x_error,time,y,x", ROWS[:, [0, 3, 0, 0, 2, 1]]),
    "gaps, notes and totals": text().replace("\n0.08", "\n,,,\n# lost\n0.06,NaN,#N/A,\ntime,x,y,z\n0.08")
    + "mean,1,2,3",
    "typeset minus signs": text().replace("-", "−"),
    "Windows letters": ("Meßreihe 3\n" + text("time,x (µm),y,z", ROWS * [1, 1e6, 1, 1])).encode("cp1252"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_it_was_saved_is_the_clean_one(saved):
    (trial,) = read(SAVED[saved]).trials
    assert trial.time == pytest.approx(TIME, abs=1e-12)
    assert trial.state[:, 0, :3] == pytest.approx(TRACK, abs=1e-12)
    assert np.isnan(trial.state[:, 0, 3:]).all()


def test_motion_capture_heads_its_columns_in_two_rows():
    titles = "Format Version,1.23,Length Units,Millimeters\n\n,," + "Rotation," * 4 + "Position,Position,Position\n"
    rows = np.column_stack([np.arange(8), TIME, np.tile([0, 0, 0.6, 0.8], (8, 1)), 1000 * TRACK])
    (trial,) = read(titles + text("Frame,Time (Seconds),X,Y,Z,W,X,Y,Z", rows)).trials
    assert trial.state[:, 0, :7] == pytest.approx(np.column_stack([TRACK, np.tile([0.8, 0, 0, 0.6], (8, 1))]))


@pytest.mark.parametrize("rows", ['0.5,950,0,0\n1.5,"1,234",0,0', "0,5;950;0;0\n1,5;1.234;0;0"])
def test_the_other_columns_tell_thousands_from_decimals(rows):
    header = ("t;x;y;z\n" if ";" in rows else "t,x,y,z\n").replace("x", "x (mm)")
    assert read(header + rows).trials[0].state[:, 0, 0] == pytest.approx([0.95, 1.234])


def test_rounded_times_are_made_even_again_and_uneven_ones_are_kept():
    time = np.delete(np.arange(40) / 30, [7, 8, 20])
    rows = np.column_stack([time.round(3), tracks.slide(time, 0.3, 2)])
    assert read(text(rows=rows)).trials[0].time == pytest.approx(time, abs=1e-4)
    rows[:, 0] = (time + np.random.default_rng(0).uniform(0, 0.004, len(time))).round(3)
    assert read(text(rows=rows)).trials[0].time == pytest.approx(rows[:, 0], abs=1e-12)


def test_rows_are_sorted_into_trials_and_bodies():
    rows = ["trial,body,time,x,y,z", "10,'=left,0,1,0,0", ",,1,2,0,0", ",right,1,3,0,0", ",floor,1,0,0,0"]
    recording = read("\n".join([*rows, "9,Right,5,4,0,0", "9,Right,4,,5,0"]), TWO)
    assert (recording.names, [trial.name for trial in recording.trials]) == (["=left", "Right"], ["9", "10"])
    np.testing.assert_array_equal(recording.trials[1].state[..., 0], [[1, np.nan], [2, 3]])
    np.testing.assert_array_equal(recording.trials[0].state[:, 1, :2], [[np.nan, 5], [4, 0]])


def test_each_file_or_dict_holds_trials_of_its_own(tmp_path):
    (tmp_path / "first.csv").write_text(text())
    given = [tmp_path / "first.csv", {"t": TIME, "x": TRACK[:, 0], "y": TRACK[:, 1], "z": 0.05}]
    first, second = read_recording(read_files(given), tracks.block()).trials
    assert (first.name, first.state[:, 0, :3].tolist()) == ("first", second.state[:, 0, :3].tolist())


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (text("t,x,y,speed"), "no column z. Its columns are: t, x, y, speed. .* height z"),
        ("Versuch 1\n" + text("Zeit;Weg;a;b", delimiter=";", mark=","), "Its columns are: Zeit, Weg, a, b"),
        (text("frame,x,y,z"), "no column time. Its columns are: frame, x, y, z"),
        (text("time,x (px),y,z"), "x is in 'px'.* Calibrate"),
        (text("time,x,y,z,x", ROWS[:, [0, 1, 2, 3, 1]]), "columns 2 and 5 are both x"),
        (text("time,x,y,z,qw", ROWS[:, [0, 1, 2, 3, 1]]), "has qw, but .* all of qw, qx, qy, qz"),
        (text("time,x,y,z,qw,qx,qy,qz", np.pad(ROWS, ((0, 0), (0, 4)), constant_values=9)), "unit quaternion"),
        (text(mark=","), "line 2: it has 5 cells.* decimal commas"),
        (text().replace("\n0.08,", "\n0.08,about "), "line 4: x is 'about"),
        (text(rows=np.vstack([ROWS, ROWS * [1, 2, 1, 1]])), "lines 3 and 11: .* column trial"),
        (text("time,x,y,z,body", ROWS[:, [0, 1, 2, 3, 3]]), "no body '0.05'. Those that move are: block"),
        (text(rows=ROWS[:1]), "no trial has more than one time"),
        ("time,x,y,z\n", "no row with a time and a position"),
        ("", "is empty"),
        (b"PK\x03\x04", "Save the recording as CSV"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(data, words):
    with pytest.raises(InputError, match=f"track.csv.*{words}"):
        read(data)


def test_several_bodies_need_a_column():
    with pytest.raises(InputError, match=r"needs a column body.*: =left, Right"):
        read(text(), TWO)


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ({"block.frition": "0:1"}, "Did you mean 'friction'"),
        ({"block.friction": "1:0"}, "two finite bounds"),
        ({"block.friction": "0:1:5"}, "two finite bounds"),
        ({"block.friction": (0, np.inf)}, "two finite bounds"),
        ({"block.restitution": (0, 2)}, "block.restitution"),
        ({"block.velocity": (0, 2)}, "block.velocity"),
        ({"simulation.fps": (10, 20)}, "cannot be fitted"),
        ({}, "one key or more"),
    ],
)
def test_a_bad_key_is_refused_before_anything_is_written(vary, words, tmp_path):
    with pytest.raises(InputError, match=words):
        tachphys.fit(tracks.block(), dict(zip("txyz", ROWS.T, strict=True)), vary, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_noise_and_start_are_told_from_a_track_with_impacts():
    random = np.random.default_rng(0)
    time = np.sort(random.uniform(0, 1.5, 400))
    columns = tracks.columns([(time, tracks.bounce(time, 0.8, 0.3, -1, 2))], 1e-3, random)
    (trial,) = read_recording(read_files(columns), tracks.ball()).trials
    noise = noise_of([trial], 0, False)
    assert noise == pytest.approx([1e-3] * 3, rel=0.2)
    begun = beginning(trial, 0, False, 0, 0.0, noise)
    assert (np.abs([begun.value - [0, 0, 0.3 + tracks.RADIUS], begun.rate - [2, 0, -1]]) < 4 * begun.errors).all()
    assert begun.errors[1].max() < 0.05
