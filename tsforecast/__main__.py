"""`python -m tsforecast` runs the command."""

from tsforecast.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
