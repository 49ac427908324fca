"""The layout of one world on the device, exact positions within it, and the friction of a pair of bodies."""
