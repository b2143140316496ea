"""Measure accuracy on public data: python benches/score.py NAME [ARGUMENT ...]

NAME is a file in accuracy/, whose `main(arguments)` prints its table.
"""

import sys
from importlib import import_module
from pathlib import Path

NAMES = sorted(path.stem for path in Path(__file__).with_name("accuracy").glob("*.py"))

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in NAMES:
        sys.exit(f"usage: python benches/score.py {{{','.join(NAMES)}}} [ARGUMENT ...]")
    import_module(f"accuracy.{sys.argv[1]}").main(sys.argv[2:])
