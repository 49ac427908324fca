"""The same scenes in each engine, for peers.py. All are measured by the same code, with NumPy and SciPy alone.

An engine's module has VARIANTS and a class `Side(case, settings)` with `dt`, `step(count)`, `positions()`,
`quaternions()` (x y z w, for cubes) and `notes()`. `step` raises FloatingPointError if the engine gives up.
"""
