"""The layout of one world on the device, and exact positions within it."""
