"""Fits keys of a scene to a recording. docs/fitting.md has the method."""
