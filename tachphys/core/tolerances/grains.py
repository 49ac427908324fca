"""Tolerances of scenes with grains that spin. A *diameter* is that of the smaller of two grains."""

SPINNING_FALL_SHARE = 1 / 24
"""A step is at most this share of √(least diameter / acceleration). Sweeps that start from the last step's impulses
carry a load through a bed at about √sweeps diameters a step, so short steps stiffen it more cheaply than sweeps do."""
GRAIN_SWEEPS = 6
"""The fewest in a step, among grains and fixed bodies."""
FEW_GRAINS = 100
"""A scene with no more is followed closely, since its answer is the path of each grain and not their flow."""
SPINNING_MARGIN = 0.05
"""Contacts cover this share of a diameter beyond a step's travel, and in a crowd they hold until a grain has gone that
far. Those between grains are measured anew in each step, so only a curved wall's normal can be out of date."""
CALM_TRAVEL, CALM_LOOKAHEAD, MOST_CALM_MARGIN = 0.003, 12, 0.4
"""If the grains of a crowd move less than the first share of a diameter in a step, as a root mean square, the few that
still roll would have all contacts found again and again. So they look this many steps ahead, up to the last share."""
CALM_GROWTH = 1.05
"""That ends once a frame's contacts have grown by this factor, since many grains must then have started to move."""
SPINNING_FATTENING, GRAIN_GRID = 0.16, 1.9
"""In least diameters: how much a grain's fat box is larger than its box, and the width of the broad phase's finest
cells, which just hold that. Both were the quickest for a bed that falls and settles."""
SLOWEST_GRAIN_BOUNCE = 0.12
"""An impact slower than this share of √(acceleration × diameter) does not bounce. It would rise by 0.7% of that."""
GRAIN_SLOP = 0.003
"""An overlap of this share of a diameter is left alone. The weight of a bed causes about that much before the sweeps
have taken it up."""
GRAIN_PUSHES, GRAIN_PUSH_TOLERANCE = 10, 0.005
"""Up to this many sweeps in a step remove the rest, for as long as some of it is over this share of a diameter."""
GRAIN_PUSH, MOST_GRAIN_PUSH = 1.3, 0.05
"""Each removes this many times the excess, since its neighbours push back, but at most this share of a diameter."""
