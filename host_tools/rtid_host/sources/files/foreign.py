"""Recognises what holds no table, so that it is refused by its name and never parsed as one."""

import re
from typing import NamedTuple

from rtid.streams.text.tags import is_value


class Foreign(NamedTuple):
    description: str
    fix: str = "export the data as CSV"


_YAML = Foreign(
    "YAML",
    "export the data as CSV; for a ROS topic, name a bag from ros2 bag record, or use ros2 topic echo --csv",
)
_SETTINGS = Foreign("a file of settings (TOML or INI)", "name the log here; a rig file goes after --rig")
_CODE = Foreign("source code", "name the log that it writes; a source of your own is python:FILE.py:CLASS")
_MARKUP = Foreign("XML or HTML", "export the data as CSV; of a web page, download the raw file")
_MODEL = Foreign("an rtid model file", "name a log here; to score the model, rtid validate MODEL LOG")
_ARCHIVE = Foreign("an archive", "unpack it, and name the log in it")
_IMAGE = Foreign("an image", "export the plot's data as CSV")
_PICKLE = Foreign("a Python pickle, whose loading can run code", "save the data with to_parquet or np.savez")

_BY_START = (
    (
        rb"SQLite format 3\0",
        Foreign("an SQLite database", 'sqlite3 -header -csv FILE "select * from TABLE" > run.csv'),
    ),
    (rb"%PDF-", Foreign("a PDF document")),
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP",
        _IMAGE,
    ),
    (
        rb"PK\x03\x04|PK\x05\x06|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|.{257}ustar[\0 ]",
        _ARCHIVE,
    ),
    (rb"\x1f\x8b\x08|\xfd7zXZ\0", Foreign("compressed twice", "unpack it, and name the result")),
    (rb"\xd0\xcf\x11\xe0", Foreign("an Office document")),
    (rb"\x80[\x02\x03][\]}(c]|\x80[\x04\x05]\x95|\([dl]p0\n", _PICKLE),
    (rb"ARROW1", Foreign("an Arrow or Feather file", "save the table as Parquet")),
    (rb"\xa3\x95\x80", Foreign("ArduPilot's binary log", "convert it to a .log with Mission Planner")),
    (rb"\x7fELF", Foreign("a program")),
    (rb'\s*\{\s*"format":\s*"rtid-model"', _MODEL),
    (
        rb"\s*(?:<\?xml|<!--|(?=<robot)).{0,8192}?<robot[\s>]",
        Foreign("a URDF", "--model FILE.urdf, with a log of the joints' positions and torques as the source"),
    ),
    (
        rb"\s*(?:<\?xml|<!--|<!(?i:doctype)|<(?i:html)|<[A-Za-z][\w:.-]*(?:\s+[\w:.-]+=[\"']|>\s*<[A-Za-z]))",
        _MARKUP,
    ),
    (rb"version https://git-lfs", Foreign("a Git LFS pointer", "git lfs pull")),
    (rb"#!/|#! /", _CODE),
    (rb"%YAML", _YAML),
)
_BY_SUFFIX = {
    f".{suffix}": kind
    for suffixes, kind in (
        ("yaml yml", _YAML),
        ("toml ini cfg conf", _SETTINGS),
        ("py c h cpp hpp cc ino m js ts java rs sh jl ipynb", _CODE),
        ("xml html htm svg urdf", _MARKUP),
        ("pkl pickle", _PICKLE),
    )
    for suffix in suffixes.split()
}
_CODE_LINE = re.compile(
    rb"(?m)^(?:#include\s*[<\"]|#define \w|import [\w.]+(?: as \w+)?;?$|from [\w.]+ import |def \w+\(.*:$|"
    rb"(?:void|int|float|static) \w+\(.*\)\s*\{?$)"
)
_SECTION = re.compile(rb"\[\[?[A-Za-z_][\w .-]*\]\]?")
_ASSIGNMENT = re.compile(rb"\s*[A-Za-z_][\w .-]*=")
_YAML_LINE = re.compile(rb"\s*(?:- .*|-|---|[A-Za-z_][\w-]*:(?: .*)?)")
_YAML_NESTING = re.compile(rb"^ *[A-Za-z_][\w-]*:\r?\n(?: +[A-Za-z_][\w-]*:| *- )", re.MULTILINE)


def by_signature(start: bytes) -> Foreign | None:
    return next(
        (kind for pattern, kind in _BY_START if re.match(pattern, start, re.DOTALL)),
        None,
    )


def by_look(start: bytes, suffix: str) -> Foreign | None:
    """Of text. Instruments put settings above their tables, so a start that holds rows is never foreign."""
    if len(_CODE_LINE.findall(start[:4096].replace(b"\r", b""))) >= 2:
        return _CODE
    lines = list(filter(None, map(bytes.rstrip, start.splitlines()[:-1])))
    cells = (re.split(r"[\t;, ]+", line.decode("latin-1").strip()) for line in lines[-20:])
    if lines and 2 * sum(all(map(is_value, filter(None, row))) for row in cells) > len(lines[-20:]):
        return _BY_SUFFIX.get(suffix) if _BY_SUFFIX.get(suffix) is _CODE else None
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    lines = [line for line in lines if not line.startswith((b"#", b";"))]
    if _YAML_NESTING.search(start) and sum(bool(_YAML_LINE.fullmatch(line)) for line in lines) > 0.9 * len(
        lines
    ):
        return _YAML
    keys = [line.partition(b"=")[0] for line in lines if _ASSIGNMENT.match(line)]
    sections = sum(bool(_SECTION.fullmatch(line)) for line in lines)
    if sections and len(keys) + sections > 0.8 * len(lines) and 4 * len(set(keys)) > len(keys):
        return _SETTINGS
    return None
