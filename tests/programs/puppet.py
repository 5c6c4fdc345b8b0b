"""An agent that hands its environment to the test, which then makes the calls in its place."""

import json
import os
import sys
import time
from pathlib import Path

note = Path(sys.argv[1])
draft = note.with_suffix(".draft")
draft.write_text(json.dumps(dict(os.environ)))
draft.rename(note)
while note.exists():
    time.sleep(0.02)
