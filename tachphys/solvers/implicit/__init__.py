"""The implicit solver: each step minimises an incremental potential, under portable or barrier contact."""
