"""The `tsforecast` command. pandas and the models load only once a command runs, so that --help is quick."""

import atexit
import gc
import os
import re
import sys
import warnings
from collections.abc import Sequence

lazy from tsforecast.cli.commands import app
lazy from tsforecast.cli.output import tell

_PYTHON_ONLY = r"a model object, a scikit-learn regressor, or | If these are all labels, use \.astype.*"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Any failure is one line on standard error."""
    if arguments is None:  # The process is ours, and would spend a fifth of its time sweeping the libraries' objects.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:  # Importing in here keeps an early Ctrl-C quiet too.
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: tell(f"Warning: {message}")
            return app(arguments, prog_name="tsforecast", standalone_mode=False) or 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if os.environ.get("TSFORECAST_TRACEBACK"):
            raise
        tell(f"Error: {_cause(error)}")
        return getattr(error, "exit_code", 1)


def _cause(error: Exception) -> str:
    if hasattr(error, "format_message"):  # A usage error, whose class has moved between versions of Typer.
        return f"{error.format_message()} (see --help)"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename!r}." if error.filename else f"{error.strerror}."
    if isinstance(error, ValueError | ImportError):
        return re.sub(_PYTHON_ONLY, "", str(error))
    return f"Unexpected {error!r}. Set TSFORECAST_TRACEBACK=1 to see where."
