"""The `tachphys` command. Each command imports what is slow to load only when it runs."""

from tachphys.cli.application import app, main

__all__ = ["app", "main"]
