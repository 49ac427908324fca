"""Elastic energies and damping, one module each."""
