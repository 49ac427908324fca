"""How each kind of body moves through an explicit step, and what is read from it."""
