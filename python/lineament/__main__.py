"""`python -m lineament`."""

import sys

from lineament.cli import main

sys.exit(main())
