"""`python -m ctcc`."""

import sys

from ctcc.entry import main

main("ctcc", sys.argv[1:])
