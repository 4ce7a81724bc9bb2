"""Turns bytes from a rig or a file into text that is safe to show."""

_MOST_SHOWN = 60


def decode(raw: bytes) -> str:
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quote(raw: bytes | str) -> str:
    text = decode(raw) if isinstance(raw, bytes) else raw
    return f'"{printable(text[:_MOST_SHOWN])}{"..." if len(text) > _MOST_SHOWN else ""}"'
