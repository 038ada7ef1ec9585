"""`python -m textnb` is the `textnb` command."""

from textnb.cli import main

if __name__ == "__main__":
    main(prog_name="textnb")
