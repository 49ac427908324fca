"""`python -m tachphys` is the `tachphys` command."""

from tachphys.cli import main

if __name__ == "__main__":
    main()
