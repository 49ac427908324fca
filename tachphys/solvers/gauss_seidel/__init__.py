"""Projected Gauss–Seidel over constraints, for explicit steps."""
