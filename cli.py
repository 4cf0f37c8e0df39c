"""Run sliceconv from a checkout: `python cli.py --help`."""

from sliceconv.cli import main

if __name__ == "__main__":
    main()
