"""The variables that an agent may load for itself, which the worker's environment does not show."""

import io
from pathlib import Path

from faultkeep.evidence.files import decode


def dotenv_in(*folders: Path) -> dict[str, str]:
    """What the `.env` and `.env.local` files of these folders set. One that cannot be read sets nothing."""
    found: dict[str, str] = {}
    for path in dict.fromkeys(folder / name for folder in folders for name in (".env", ".env.local")):
        try:
            text = decode(path.read_bytes()) if path.is_file() else ""
        except (OSError, UnicodeDecodeError):
            continue
        if text:
            from dotenv.parser import parse_stream

            found |= {line.key: line.value for line in parse_stream(io.StringIO(text)) if line.key and line.value}
    return found
