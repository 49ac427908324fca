"""The data of the report's 3D replay. page/replay.js reads what this packs."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tachphys.arrays import Floats, Ints
from tachphys.pictures.actors import Actor, Snapshot
from tachphys.pictures.recording import Recording
from tachphys.pictures.shading import GLASS_OPACITY
from tachphys.pictures.shoot import Shoot
from tachphys.pictures.spool import Spool
from tachphys.pictures.thinning import thinned


def pack_replay(recordings: Sequence[Recording], budget: int, spool: Spool) -> tuple[dict[str, Any], list[str]]:
    """The replay as data for `spool.json` of at most about `budget` characters, and notes on what was thinned out."""
    shoot = Shoot(recordings)
    variants, notes = [], set()
    for row, (recording, stage) in enumerate(zip(recordings, shoot.stages, strict=True)):
        actors, frames, simplified = thinned(list(stage.actors), len(recording.time), 0.73 * budget / len(recordings))
        if len(frames) < len(recording.time):
            notes.add(f"The replay shows {len(frames):,} of {len(recording.time):,} frames, to keep this file small.")
        if simplified:
            notes.add(
                "The replay shows fewer grains, bodies or triangles than were simulated, to keep this file small."
            )
        # Single precision is enough on the page once the origin is among the bodies.
        origin = shoot.camera(row, 0, 1, 1).centre
        tracks = _tracks(recording, actors, frames, origin @ stage.upright, spool)
        variants.append(
            {
                "times": recording.time[frames].tolist(),
                "upright": np.roll(stage.upright_turn, -1).tolist(),
                "centres": _packed([shoot.camera(row, frame, 1, 1).centre - origin for frame in frames], "<f4"),
                "light": stage.towards_light(shoot.framing.axes).tolist(),
                "actors": [_looks(actor) | track for actor, track in zip(actors, tracks, strict=True)],
            }
        )
    view = {"away": shoot.framing.axes[2].tolist(), "span": shoot.framing.span}
    return {"view": view, "variants": variants}, sorted(notes)


def _looks(actor: Actor) -> dict[str, Any]:
    looks = {
        "style": actor.style,
        "colours": _packed(np.rint(255 * actor.colours), "u1"),
        "contrast": actor.contrast,
        "opacity": GLASS_OPACITY if actor.glass else 1,
        "radius": actor.radius,
    }
    if actor.style != "grains":
        looks["points"] = _packed(actor.points, "<f4")
        looks["pattern"] = _packed(actor.pattern, "<f4")
        looks["triangles"] = _packed(actor.triangles, "<u4")
    return looks


def _tracks(
    recording: Recording, actors: list[Actor], frames: Ints, origin: Floats, spool: Spool
) -> list[dict[str, Any]]:
    tracks: list[dict[str, Any]] = [{} for _ in actors]
    for number, frame in enumerate(frames):
        snapshot = recording.snapshot(frame)
        for actor, track in zip(actors, tracks, strict=True):
            for name, values in _motion(actor, snapshot, origin).items():
                if number == 0:
                    track[name] = spool.reserve(len(frames) * values.nbytes)
                spool.write(track[name], number * values.nbytes, values.tobytes())
    return tracks


def _motion(actor: Actor, snapshot: Snapshot, origin: Floats) -> dict[str, NDArray[Any]]:
    """An actor in one frame: its poses, or its points as 16-bit shares of their bounding box."""
    if actor.deforms:
        points = np.nan_to_num(actor.world_points(snapshot).reshape(-1, 3) - origin)
        low, step = points.min(axis=0), np.maximum(np.ptp(points, axis=0), 1e-30) / 65535
        shares = np.rint((points - low) / step)
        return {"boxes": np.concatenate([low, step]).astype("<f4"), "shares": shares.astype("<u2")}
    motion = {
        "positions": (snapshot.position[actor.bodies] - origin).astype("<f4"),
        "orientations": np.rint(32767 * snapshot.orientation[actor.bodies]).astype("<i2"),
    }
    return motion | ({"shifts": (actor.pattern_shift(snapshot.time) % 2).astype("<f4")} if actor.is_belt else {})


def _packed(values: ArrayLike, dtype: str) -> str:
    return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()
