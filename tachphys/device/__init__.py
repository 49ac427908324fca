"""The only layer that imports Taichi: backends, device memory, and the launching of stages."""
