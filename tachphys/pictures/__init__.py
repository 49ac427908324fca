"""Figures, videos, the offline report and USD, made from recorded runs with no display, GPU or Taichi."""
