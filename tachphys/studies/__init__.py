"""Many variants of one scene."""
