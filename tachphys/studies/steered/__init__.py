"""`Batch`: many worlds that are read and steered as arrays."""
