"""Dates and times of day, as seconds since the first one."""

import re
from datetime import date
from functools import lru_cache

from rtid.errors import InputError
from rtid.streams.quoting import quote

_STAMP = re.compile(
    r"""(?P<date>\d{4}[-/.]\d\d?[-/.]\d\d?/? | \d\d?[-/]\d\d?[-/]\d\d(?:\d\d)? | \d\d?\.\d\d?\.\d\d(?:\d\d)?
               | \d\d?[-\ ][a-z]{3,9}\.?[-\ ]\d\d(?:\d\d)? | [a-z]{3,9}\.?\ \d\d?,?\ \d{4})?
        (?:(?(date)(?:T|_|,?\ +)|(?:0\ days\ )?)  # pandas' durations
           (?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d|60))?
           (?:(?:[.,]|::?(?=\d{3}\b))(?P<fraction>\d{1,18}))?
           \s?(?P<half>[ap]m)?
           \ ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?
        )?""",
    re.VERBOSE | re.IGNORECASE,
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = 86_400
_TICKS = 10**18  # whole ticks keep the subtraction exact, so 0.001 s later is the float 0.001


def is_stamp(text: str) -> bool:
    return bool(text) and _STAMP.fullmatch(text) is not None


@lru_cache(maxsize=64)
def _day_number(text: str, day_first: bool) -> int | None:
    first, second, third = re.findall(r"\d+|[a-z]+", text.lower())
    if first.isalpha():
        month, day, year = first, second, third
    elif len(first) == 4:
        year, month, day = first, second, third
    elif day_first or second.isalpha() or "." in text:
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    try:
        month_number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
        return date(int(year) + (2000 if len(year) == 2 else 0), month_number, int(day)).toordinal()
    except ValueError:
        return None


def _time_of_day(stamp: re.Match[str]) -> tuple[int, int]:
    """The ticks since midnight, and the seconds after which such a clock starts again."""
    hour, minute, second = (int(part or 0) for part in stamp.group("hour", "minute", "second"))
    period = _DAY
    if stamp["fraction"] and not stamp["second"]:  # spreadsheets show fast clocks as mm:ss.0
        hour, minute, second, period = 0, hour, minute, 3600
    if stamp["half"]:
        hour = hour % 12 + (12 if stamp["half"].lower() == "pm" else 0)
    if stamp["sign"]:
        zone = 60 * int(stamp["zone_hour"]) + int(stamp["zone_minute"] or 0)
        minute -= zone if stamp["sign"] == "+" else -zone
    fraction = int((stamp["fraction"] or "").ljust(18, "0"))
    return (3600 * hour + 60 * minute + second) * _TICKS + fraction, period


class DateColumn:
    """Reads 01/02/2024 both ways for as long as the two readings give the same elapsed time."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._origins: dict[bool, int] = {}  # by whether the day comes first
        self._dated = False
        self._previous = 0

    def seconds(self, text: str) -> float | None:
        stamp = _STAMP.fullmatch(text)
        if stamp is None or (self._origins and self._dated != bool(stamp["date"])):
            return None
        ticks, period = _time_of_day(stamp)
        if stamp["date"]:
            days = {order: _day_number(stamp["date"], order) for order in self._origins or (True, False)}
            readings = {order: day * _DAY * _TICKS + ticks for order, day in days.items() if day}
        else:
            if self._origins:  # past midnight, take the day that is nearest to the last row
                turn = period * _TICKS
                ticks += (self._previous - ticks + turn // 2) // turn * turn
            self._previous = ticks
            readings = {True: ticks}
        if not readings:
            return None
        self._dated = bool(stamp["date"])
        self._origins = {order: self._origins.get(order, now) for order, now in readings.items()}
        elapsed = {now - self._origins[order] for order, now in readings.items()}
        if len(elapsed) > 1:
            raise InputError(
                f"{self._source} has the date {quote(text)}, which could be day/month or month/day, "
                "and the elapsed time depends on which.\n"
                "Try: save the dates as 2024-01-31 12:00:00.000, or the time in seconds"
            )
        return elapsed.pop() / _TICKS
