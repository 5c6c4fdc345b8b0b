"""An agent that hands its environment to the test, which then makes the calls in its place."""

import json
import os
import time
from pathlib import Path

draft, note = Path("puppet.draft"), Path("puppet.json")
draft.write_text(json.dumps(dict(os.environ)))
draft.rename(note)
while note.exists():
    time.sleep(0.02)
