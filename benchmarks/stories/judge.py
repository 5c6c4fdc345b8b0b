"""A judge that answers from a file of grades, and leaves each question that has none in a folder."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any


def decide(question: dict[str, Any]) -> str:
    text = json.dumps(question, sort_keys=True, ensure_ascii=False)
    key = hashlib.sha256(text.encode()).hexdigest()[:10]
    grades: dict[str, str] = json.loads(Path(os.environ["GRADES"]).read_bytes())
    if key not in grades:
        Path(os.environ["QUESTIONS"], f"{key}.json").write_text(text, "utf-8")
    return grades[key]
