"""The command line, with --python."""

import signal
import sys

from . import _native
from ._subject import load


def main() -> int:
    # Ctrl-C ends the process at once, as it does the program without Python. Checkpoints are written on the way.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["ulpmap", *sys.argv[1:]], load)


if __name__ == "__main__":
    sys.exit(main())
