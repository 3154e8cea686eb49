"""File names for tests, which are distinct and valid on every file system."""

import hashlib
import json
import re

_READABLE_LENGTH = 60
_WINDOWS_DEVICES = r"con|prn|aux|nul|com\d|lpt\d"


def file_name(*parts: str | int) -> str:
    """One plain lower-case word stands as it is. Anything else ends in a hash of the exact parts.

    The two kinds cannot meet, as only the second has a hyphen. Neither has a dot.
    """
    text = "-".join(map(str, parts))
    plain = re.fullmatch(f"[a-z0-9_]{{1,{_READABLE_LENGTH}}}", text)
    if plain and not re.fullmatch(_WINDOWS_DEVICES, text):
        return text
    readable = "-".join(re.findall("[a-z0-9_]+", text.lower()))[:_READABLE_LENGTH].rstrip("-")
    return f"{readable or '_'}-{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]}"
