"""However a command ends, the user gets a short message and a fitting exit code, never a traceback."""

import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import click

from sliceconv.cli import terminal
from sliceconv.errors import SliceconvError
from sliceconv.signals import STOP_SIGNALS

DEBUG_VARIABLE = "SLICECONV_DEBUG"
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def unwind_on_signals() -> None:
    """Make SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that staged files and child processes go."""

    def stop(number: int, _: object) -> NoReturn:
        sys.exit(128 + number)

    for number in STOP_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, stop)


@contextmanager
def reported(*, as_json: bool) -> Iterator[None]:
    try:
        yield
    except (click.exceptions.Exit, click.Abort):
        raise
    except click.ClickException as misuse:
        if as_json:
            _print_error_object(misuse.format_message())
        raise
    except KeyboardInterrupt:
        _leave("interrupted", _INTERRUPTED, as_json)
    except BrokenPipeError:
        _drop_unwritable_output()
        sys.exit(_PIPE_CLOSED)
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE):
            traceback.print_exc()
        _leave(_describe(error), 2, as_json)


def _describe(error: Exception) -> str:
    if isinstance(error, SliceconvError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    detail = " ".join(str(error).split())[:300]
    return (
        f"internal error ({type(error).__name__}: {detail}). "
        f"This is a fault in sliceconv: please report it, with the traceback that {DEBUG_VARIABLE}=1 shows"
    )


def _leave(message: str, code: int, as_json: bool) -> NoReturn:
    with suppress(OSError):
        terminal.error(message)
        if as_json:
            _print_error_object(message)
    _drop_unwritable_output()
    sys.exit(code)


def _print_error_object(message: str) -> None:
    terminal.print_json({"version": 1, "error": message})


def _drop_unwritable_output() -> None:
    """Python flushes once more as it exits, and would print a traceback of its own."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
