"""Small runs and ways to read pictures, for the tests of pictures and of the browser view."""

import functools
import io

import numpy as np
from PIL import Image
from typer.testing import CliRunner

import tachphys
from tachphys.cli import app

HOSTILE = "<script>window['hacked']=1</script> $\\frac{$ é"
FLOOR = {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}}
CUBE = {"name": "cube", "kind": "rigid", "shape": {"type": "box", "size": [0.1, 0.1, 0.1]}, "position": [0, 0, 0.05]}
JELLY = CUBE | {"name": "jelly", "kind": "soft", "young": 2e4, "resolution": 0.05, "velocity": [0, 0, -0.5]}


def run(*bodies, out=None, **simulation):
    scene = tachphys.Scene(bodies=list(bodies), simulation={"duration": 0.4, "fps": 20, **simulation})
    return tachphys.run(scene, out, backend="cpu")


@functools.cache
def cube_on_slope(friction, name="cube"):
    return run(CUBE | {"name": name, "friction": friction}, FLOOR, slope=30)


def command(*arguments, status=0):
    outcome = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def pixels(image):
    """(height, width, 3) integers, from a picture, its file or its bytes."""
    if isinstance(image, np.ndarray):
        return image
    if not isinstance(image, Image.Image):
        image = Image.open(io.BytesIO(image) if isinstance(image, bytes) else image)
    return np.asarray(image.convert("RGB")).astype(int)


def orange(image):
    """Where the first free body is seen."""
    red, green, blue = np.moveaxis(pixels(image), -1, 0)
    return (red > blue + 70) & (green > blue + 30) & (red > green + 10)


def blue(image):
    """Where the second is."""
    red, _, blue = np.moveaxis(pixels(image), -1, 0)
    return blue > red + 70


def slow(image):
    """Where grains at the bottom of the scale of speeds are seen."""
    red, _, blue = np.moveaxis(pixels(image), -1, 0)
    return blue > red + 30


def fast(image):
    """And those at its top."""
    red, green, blue = np.moveaxis(pixels(image), -1, 0)
    return (green > blue + 70) & (green > 0.8 * red)


def centroid(mask):
    """Column and row."""
    assert mask.sum() > 20, "the body is not in the picture"
    return np.argwhere(mask).mean(axis=0)[::-1]
