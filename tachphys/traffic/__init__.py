"""What enters and leaves a world: grains that sources pour, and all that regions remove."""
