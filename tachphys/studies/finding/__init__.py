"""Finds the value of a key at which a condition changes."""
