"""Channel names and units, from the lines above a table."""

import re
import unicodedata
from collections import Counter

from rtid.streams.quoting import printable

CLOCK_NAMES = ("t", "time", "timestamp")

# The name of a field whose value may say which signal or device a row is of.
PART = re.compile(
    r"(?:joint|axis|motor|sensor|channel|chan|ch|device|node|instance|servo|slave|wheel|leg|drive|signal|topic|"
    r"variable|var|tag|field|metric|parameter|symbol|entity|series|robot|actuator|can)"
    r"(?:[ _]?(?:id|name|no|nr|num|number|index|idx))?",
    re.IGNORECASE,
)
TOPIC = re.compile(rf"(?:.*[._])?(?:{PART.pattern}|name|key|type|source|src|id)", re.IGNORECASE)

_CLOCK = re.compile(r"_*(?:t|ts|time|(?:time_?)?stamp|millis|micros)(?:_?[mun]?s)?", re.IGNORECASE)
_TIME_UNITS = ("s", "ms", "us", "ns")
_SPELLINGS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec millis millisecond milliseconds",
    "us": "us µs μs usec micros microsecond microseconds",
    "rad": "rad radian radians",
    "deg": "deg ° degree degrees",
    "rev": "rev revs revolution revolutions turn turns",
    "m": "m meter meters metre metres",
    "mm": "mm millimeter millimeters millimetre millimetres",
}
_SYMBOLS = {spelling: symbol for symbol, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_OTHER_UNIT = re.compile(
    r"[kmuµμnc]?(?:[smgnva]|nm|hz|pa|w)|min|h|rpm|volts?|amps?|amperes?|counts?|ticks?|units?|%|-|°c|degc"
)
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")
_BRACKETED = re.compile(r"(?P<name>.*?)(?P<space>[\s_]*)(?:\((?P<round>[^()]*)\)|\[(?P<square>[^\[\]]*)\])")
RIG_NAME = re.compile(r"[^\W\d][\w./-]*(?<!\.)(?: \w+)?(?: ?[(\[][^()\[\]]*[)\]])?")
_CHATTER = re.compile(
    r"(?:boot|start|init|calibrat|connect|wait|fail)(?:ing|ed)?|initiali[sz](?:ing|ed)"
    r"|loading|ready|ok|done|hello|setup|found|is|the|warning",
    re.IGNORECASE,
)


def is_unit(cell: str) -> bool:
    factors = re.split(r"[/*·. ]", re.sub(r"\^?-?[23²³]", "", cell.lower()))
    return all(factor in _SYMBOLS or _OTHER_UNIT.fullmatch(factor) for factor in factors)


def is_units_row(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    units = sum(cell[0] in "([" or is_unit(cell) for cell in filled)
    return 2 * units >= len(filled) > 0


def could_be_rig_names(cells: list[str]) -> bool:
    """Tells a header from a boot message that happens to have as many fields."""
    names = [cell for cell in cells if cell]
    if names and split_unit(names[0])[0].lower() in CLOCK_NAMES:
        return True
    return (
        all(RIG_NAME.fullmatch(name) for name in names)
        and not any(_CHATTER.fullmatch(word) for name in names for word in name.split())
        and len(set(names)) == len(names)
    )


def is_clock(name: str, unit: str = "") -> bool:
    name, bracketed = split_unit(name)
    return bool(_CLOCK.fullmatch(name)) or _SYMBOLS.get(unit or bracketed, unit or bracketed) in _TIME_UNITS


def _tidy(cell: str) -> str:
    return printable(" ".join(unicodedata.normalize("NFC", cell).translate(_WIDE_BRACKETS).split()))


def split_unit(cell: str) -> tuple[str, str]:
    match = _BRACKETED.fullmatch(cell)
    if match and match["name"]:
        unit = (match["round"] or match["square"] or "").strip()
        if not unit.isdigit() and (match["space"] or match["square"] or is_unit(unit)):  # not sin(q) or q[1]
            return match["name"], unit
    return cell, ""


def name_columns(header: dict[int, str], units_row: dict[int, str]) -> tuple[list[str], dict[str, str]]:
    """Distinct names for the columns that are keys of `header`, and the units by name."""
    cells = {column: _tidy(cell) for column, cell in header.items()}
    parts = {column: split_unit(cell) for column, cell in cells.items()}
    uses = Counter(name for name, _ in parts.values())
    names: list[str] = []
    units = {}
    for column, (name, unit) in parts.items():
        name = (name if uses[name] == 1 else cells[column]) or str(column + 1)
        while name in names:
            name = f"{name}_{column + 1}"
        names.append(name)
        unit = _tidy(units_row.get(column, "")).strip("()[] -") or unit  # scopes rescale under a fixed name
        if unit:
            # Short symbols keep their case: mS is not ms.
            units[name] = _SYMBOLS.get(unit.lower() if len(unit) > 2 else unit, unit)
    return names, units


def with_device_time(names: list[str]) -> list[str]:
    """Puts first a name for the timestamps that come beside the channels. A channel's own clock wins."""
    clock = "device_time" if any(name.lower() in ("t", "time") for name in names) else "t"
    while clock in names:
        clock += "_"
    return [clock, *names]
