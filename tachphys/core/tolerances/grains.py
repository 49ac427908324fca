"""Tolerances of scenes with grains that spin. A *diameter* is that of the smaller of two grains."""

SPINNING_FALL_SHARE = 1 / 30
"""A step is at most this share of √(least diameter / acceleration). Sweeps that start from the last step's impulses
carry a load through a bed at about √sweeps diameters a step, so short steps stiffen it more cheaply than sweeps do."""
GRAIN_SWEEPS = 4
"""The fewest in a step, among grains and fixed bodies."""
FEW_GRAINS = 100
"""A scene with no more is followed closely, since its answer is the path of each grain and not their flow."""
SPINNING_MARGIN = 0.05
"""Contacts cover this share of a diameter beyond a step's travel, and in a crowd they hold until a grain has gone that
far. Those between grains are measured anew in each step, so only a curved wall's normal can be out of date."""
SLOWEST_GRAIN_BOUNCE = 0.12
"""An impact slower than this share of √(acceleration × diameter) does not bounce. It would rise by 0.7% of that."""
GRAIN_SLOP, GRAIN_PUSH, MOST_GRAIN_PUSH = 0.003, 0.5, 0.05
"""An overlap of up to the first share of a diameter is left alone: the weight of a bed of usual depth causes about that
much before the sweeps have taken it up. A step removes the second share of the rest, and at most the third share of a
diameter."""
