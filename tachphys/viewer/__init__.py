"""The view in a browser, live or replayed, served by viser."""
