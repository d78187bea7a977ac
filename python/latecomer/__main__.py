"""The `latecomer` command."""

import os
import signal
import sys

from latecomer import _core


def _write_out(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # Python ignores SIGPIPE, which is how a command ends quietly when its reader has gone.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
    except OSError as error:
        sys.stdout = None
        raise _core.InputError(f"cannot write to standard output: {error.strerror}") from error


def _write_error(data: bytes) -> None:
    sys.stderr.buffer.write(data)
    sys.stderr.buffer.flush()


def main() -> int:
    """Run the command line, and return its exit status."""
    try:
        return _core.run_command_line([os.fsencode(word) for word in sys.argv[1:]], _write_out, _write_error)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
