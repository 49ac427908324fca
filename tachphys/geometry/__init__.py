"""Meshes, shapes and mass properties, in NumPy alone."""
