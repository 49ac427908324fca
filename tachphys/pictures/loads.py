"""The plots of what bodies bear: contact force, its peak, contact torque and the reactions of pins."""

from dataclasses import dataclass

import numpy as np

from tachphys.pictures import palette
from tachphys.pictures.actors import body_colours, body_tables
from tachphys.pictures.curves import Chart, Curve, Variants, dashes, overlaid
from tachphys.pictures.recording import Recording

_MOST_FIXED = 4
_FIXED_COLOURS = (palette.INK, "#8A929C", "#7B4A1E", "#5B3F94")
"""None is that of a free body."""


@dataclass(frozen=True)
class _Load:
    quantity: str
    title: str
    y_label: str
    note: str


_LOADS = (
    _Load(
        "force", "Contact force, averaged over each frame", "force (N)", "A brief impact is higher than its average."
    ),
    _Load(
        "peak_force",
        "Peak contact force within each frame",
        "force (N)",
        "In a rigid impact the peak is an impulse over a step, and does not converge: a shorter step raises it.",
    ),
    _Load("torque", "Contact torque, averaged over each frame", "torque (N·m)", "About each body's position."),
    _Load(
        "pin_force", "Pin reaction, averaged over each frame", "force (N)", "The sum of what pins exert on each body."
    ),
)


def load_charts(variants: Variants) -> dict[str, list[Chart]]:
    """Under "", those of one run's bodies, or of each variant's free bodies. Then each fixed body's, by variant."""
    fixed, left_out = _loaded_fixed_bodies(variants)
    groups: dict[str, list[Chart]] = {"": []}
    for load in _LOADS:
        whole = "greatest of" if load.quantity == "peak_force" else "mean of"
        if len(variants) == 1:
            curves = {"": _by_body(variants[0][1], load.quantity, fixed, whole)}
        else:
            curves = {"": overlaid(variants, [one.series.sizes[load.quantity].of_free for _, one in variants])}
            for name in fixed:
                curves[name] = overlaid(variants, [one.series.sizes[load.quantity].of(name) for _, one in variants])
        for name, lines in curves.items():
            # Runs from before a quantity was recorded have NaN for it, and most bodies have no pins.
            if load.quantity == "pin_force":
                lines = [curve for curve in lines if (curve.y > 0).any()]
            if not any(np.isfinite(curve.y).any() for curve in lines):
                continue
            note = load.note
            if not name and len(variants) > 1 and len(variants[0][1].free) > 1:
                note += f" Each line is the {whole} the free bodies{', by mass' * (whole == 'mean of')}."
            if not name and left_out and load.quantity == "force":
                note += f" Of {len(fixed) + left_out:,} fixed bodies that bear a load, these have the greatest."
            groups.setdefault(name, []).append(Chart(load.title, "time (s)", load.y_label, lines, 1e-6, note))
    return groups


def _loaded_fixed_bodies(variants: Variants) -> tuple[list[str], int]:
    """The names of those that bear the most, in the scene's order, and how many others bear anything."""
    greatest: dict[str, float] = {}
    for _, recording in variants:
        for name, load in recording.series.fixed_loads.items():
            greatest[name] = max(greatest.get(name, 0), load)
    loaded = [name for name, load in greatest.items() if load > 0]
    chosen = sorted(loaded, key=lambda name: -greatest[name])[:_MOST_FIXED]
    return [name for name in loaded if name in chosen], len(loaded) - len(chosen)


def _by_body(recording: Recording, quantity: str, fixed: list[str], whole: str) -> list[Curve]:
    sizes, free = recording.series.sizes[quantity], body_colours(recording.scene)
    curves = []
    if not free.keys() <= sizes.by_table.keys():
        label, free = f"free bodies ({whole} {len(recording.free):,})", {}
        curves.append(Curve(label, recording.time, sizes.of_free, palette.distinct(0), ()))
    colours = free | dict(zip(fixed, _FIXED_COLOURS, strict=False))
    tables = {spec.name: len(bodies) for spec, bodies in body_tables(recording.scene)}
    for name, colour in colours.items():
        label = name if tables[name] == 1 else f"{name} ({whole} {tables[name]:,})"
        curves.append(Curve(label, recording.time, sizes.of(name), colour, dashes(len(curves))))
    return curves
