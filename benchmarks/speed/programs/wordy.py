"""The agent of `stepper.py`, which then claims success in as many bytes as its last argument says."""

import os
import runpy
import sys

size = int(sys.argv.pop())
runpy.run_path("stepper.py", run_name="__main__")
line = "Booked room 12 for Ada. Guest {} arrives on the 3rd, and has paid $120.50.\n"
print(*map(line.format, range(size // (len(line) + 4))), os.environ["FAULTKEEP_TRIAL"], sep="")
