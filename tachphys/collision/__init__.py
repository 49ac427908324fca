"""Finds where bodies touch, and fills the one contact buffer that every contact model reads."""
