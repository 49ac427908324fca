"""Scenes with a known answer, in each engine, out of the box and tuned. evidence.py runs them.

An engine's module has VARIANTS, one of them `default`, and a class `Side(setup, settings)` like those in `sides`.
A variant with the key `only` suits just "rigid" or "soft" bodies, and an engine with KINDS has only those.
"""
