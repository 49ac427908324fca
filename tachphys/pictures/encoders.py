"""From a stream of pictures to a GIF or an MP4 file."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from tachphys.errors import InputError, SimulationError

Encoder = Callable[[Iterator[Image.Image], tuple[int, int], float, Path], None]
"""Takes the pictures, their width and height, the frames per second, and the file to write."""
_HOLD_MILLISECONDS = 700


def mp4_encoder() -> Encoder:
    """H.264 by the user's own ffmpeg, which every player opens; else MPEG-4 by OpenCV, which browsers do not."""
    if program := shutil.which("ffmpeg"):
        encoders = subprocess.run([program, "-v", "quiet", "-encoders"], capture_output=True, check=False).stdout
        codec = ["libx264", "-crf", "18"] if b"libx264 " in encoders else ["mpeg4", "-q:v", "2"]
        return partial(_write_with_ffmpeg, program, codec)
    if find_spec("cv2"):
        return _write_with_opencv
    raise InputError(
        'An .mp4 needs ffmpeg on the PATH, or the video extra: pip install ".[video]" in a clone of tachphys. '
        "A .gif needs neither."
    )


def write_gif(pictures: Iterator[Image.Image], size: tuple[int, int], rate: float, path: Path) -> None:
    frames = [picture.quantize(255, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE) for picture in pictures]
    # A GIF counts in hundredths of a second. Rounding the times, not the delays, keeps it from drifting.
    delays = 10 * np.diff(np.rint(100 * np.arange(len(frames) + 1) / rate)).astype(int)
    delays[-1] += _HOLD_MILLISECONDS
    duration = delays.tolist() if len(frames) > 1 else int(delays[0])
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=duration, loop=0)


def _write_with_ffmpeg(
    program: str, codec: list[str], pictures: Iterator[Image.Image], size: tuple[int, int], rate: float, path: Path
) -> None:
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size[0]}x{size[1]}", "-r", f"{rate:.6g}", "-i", "-"]
    output = ["-c:v", *codec, "-pix_fmt", "yuv420p", "-movflags", "+faststart", f"file:{path}"]
    command = [program, "-v", "error", "-y", *source, *output]
    with tempfile.TemporaryFile() as log:
        # If ffmpeg stops early, its own message says why.
        with (
            contextlib.suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as child,
        ):
            assert child.stdin is not None
            for picture in pictures:
                child.stdin.write(picture.tobytes())
        if child.wait():
            log.seek(0)
            raise SimulationError(
                f"ffmpeg could not write the film: {log.read().decode(errors='replace')[-300:].strip()}"
            )


def _write_with_opencv(pictures: Iterator[Image.Image], size: tuple[int, int], rate: float, path: Path) -> None:
    import cv2

    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), rate, size)
    if not writer.isOpened():
        raise SimulationError("OpenCV could not start an MP4 file. Install ffmpeg, or write a .gif.")
    try:
        for picture in pictures:
            writer.write(np.ascontiguousarray(np.asarray(picture)[:, :, ::-1]))
    finally:
        writer.release()
