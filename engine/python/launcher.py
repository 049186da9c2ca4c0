#!python
"""The command `lumet`, as pip installs it.

DuckDB's package reads Parquet, and loads only into Python, so the program runs inside Python too.
"""

import ctypes
import os
import signal
import sys
from importlib.util import find_spec


def main() -> int:
    package, duckdb = find_spec("lumet"), find_spec("_duckdb")
    assert package and package.origin
    if duckdb and duckdb.origin:
        os.environ.setdefault("LUMET_DUCKDB", duckdb.origin)
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    program = ctypes.CDLL(os.path.join(os.path.dirname(package.origin), "_program.so"))
    words = [os.fsencode(word) for word in sys.argv]
    return int(program.main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words, None)))


if __name__ == "__main__":
    sys.exit(main())
