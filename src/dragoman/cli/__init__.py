"""The `dragoman` command. Commands import what they run only when called, so help is instant."""

import gc
import io
import os
import sys

from dragoman.core.errors import DragomanError

_INTERRUPTED = 130
_PIPE_CLOSED = 141
# At Python's default, a fifth of the time to start goes to looking for garbage.
_OBJECTS_PER_COLLECTION = 500_000


def main() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    from dragoman.cli.app import make_app

    # BLAS threads would only spin beside our own pool.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # data is UTF-8 in every locale
    status = 0
    try:
        make_app(sys.argv[1:])(prog_name="dragoman")
    except SystemExit as stop:
        status = int(stop.code or 0)
    except DragomanError as error:
        print(f"dragoman: {error}", file=sys.stderr)
        status = 1
    except MemoryError:
        print("dragoman: out of memory; use less text, or a larger machine", file=sys.stderr)
        status = 1
    except OSError as error:
        status = _report(error)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    try:
        sys.stdout.flush()
    except OSError as error:
        status = status or _report(error)
    sys.stderr.flush()
    # Skips waiting for running kernels after Ctrl-C, and Numba's slow teardown.
    os._exit(status)


def _report(error: OSError) -> int:
    """For a failure that nothing has explained, such as a full disk under `print`."""
    if isinstance(error, BrokenPipeError):
        return _PIPE_CLOSED
    cause = f"cannot read or write: {error.strerror or error}"
    print(f"dragoman: {DragomanError(cause, error.filename)}", file=sys.stderr)
    return 1
