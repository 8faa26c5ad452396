"""The `fenchel` command."""

import signal
import sys

from fenchel import _native


def main() -> int:
    # Python's handler only sets a flag, which the command would never read.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command_line(["fenchel", *sys.argv[1:]], sys.prefix)


if __name__ == "__main__":
    sys.exit(main())
