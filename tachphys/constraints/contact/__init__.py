"""The contact models and the friction rules that they share."""
