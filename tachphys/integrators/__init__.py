"""Advances nodes and rigid bodies through one step."""
