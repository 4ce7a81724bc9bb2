"""The messages in an MCAP file, a ROS 1 bag or a ROS 2 database, in the order of their writing.

No index is used, so memory stays flat and a cut file gives its whole part.
"""

import bz2
import io
import math
import os
import sqlite3
import struct
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Metadata, Schema

from rtid import extras, limits
from rtid.errors import InputError
from rtid.streams.quoting import decode, printable, quote
from rtid_host.sources.files.delimited import open_binary

MCAP = b"\x89MCAP0\r\n"
ROS1 = b"#ROSBAG V2.0\n"
SQLITE = b"SQLite format 3\0"
ZSTD = b"\x28\xb5\x2f\xfd"

_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<H4xQ8x")
_CHUNK = struct.Struct("<16xQII")
_DAMAGE = (
    EOFError,
    KeyError,
    McapError,
    OSError,
    RuntimeError,
    struct.error,
    ValueError,
    zstandard.ZstdError,
)


class Topic(NamedTuple):
    name: str
    encoding: str  # of the messages
    type: str = ""
    language: str = ""  # of the definition
    definition: str = ""


# The topic, the time of recording in nanoseconds, and the data: None if it is too large to be of use.
Stored = tuple[Topic, int, bytes | None]
Wanted = Callable[[Topic], bool]


class Storage:
    """`damaged` and `topics` are known once `messages` has run to its end."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.name = name or printable(str(path))
        self.damaged = False
        self.topics: dict[int, Topic] = {}
        self._path = path

    def messages(self, wanted: Wanted) -> Generator[Stored, None, None]:
        with open_binary(self._path) as file:
            start = file.read(len(SQLITE))
            size = os.fstat(file.fileno()).st_size
            if start.startswith(MCAP):
                file.seek(len(MCAP))
                stored = self._mcap(file, size, wanted, {})
            elif start.startswith(ROS1):
                file.seek(len(ROS1))
                stored = self._ros1(file, size, wanted)
            elif start == SQLITE:
                stored = self._database(wanted)
            elif not start:  # a recorder was killed as it began the next file
                self.damaged = True
                return
            else:
                raise InputError(
                    f"{self.name} is no MCAP file, ROS 2 database or ROS 1 bag of version 2.0.\n"
                    "Try: another copy of it"
                )
            for topic, time, data in self._until_damage(stored):
                if data and data.startswith(ZSTD) and topic.encoding == "cdr":  # rosbag2's mode "message"
                    try:
                        data = _unpack("zstd", data, limits.LOG_MESSAGE_BYTES + 1)
                    except zstandard.ZstdError:
                        data = b""
                yield topic, time, None if data is None or len(data) > limits.LOG_MESSAGE_BYTES else data

    def _until_damage(self, stored: Iterator[Stored]) -> Iterator[Stored]:
        try:
            yield from stored
        except InputError:
            raise
        except (*_DAMAGE, TypeError, sqlite3.DatabaseError):
            self.damaged = True

    def _announce(self, number: int, topic: Topic) -> None:
        self.topics[number] = topic
        if len(self.topics) > limits.LOG_SIGNALS:
            raise InputError(f"{self.name} has more than {limits.LOG_SIGNALS:,} topics.\nTry: record fewer")

    def _require_chunk(self, size: int) -> None:
        if size > limits.LOG_CHUNK_BYTES:
            raise InputError(
                f"{self.name} has a chunk of more than {limits.LOG_CHUNK_BYTES >> 20} MiB.\n"
                "Try: write it again with smaller chunks, or only with the topics that you need"
            )

    def _chunk(self, compression: str, data: bytes, size: int) -> bytes:
        self._require_chunk(size)
        if compression not in ("zstd", "lz4", "bz2"):
            raise InputError(
                f"{self.name} is compressed with {quote(compression)}, which rtid does not read.\n"
                "Try: write it again with zstd, lz4 or no compression"
            )
        if len(data := _unpack(compression, data, size + 1)) != size:
            raise ValueError("a chunk has another size than it states")
        return data

    def _mcap(
        self, file: BinaryIO, end: int, wanted: Wanted, schemas: dict[int, Schema], chunked: bool = False
    ) -> Iterator[Stored]:
        at = file.tell()
        while at < end or not chunked:
            file.seek(at)
            opcode, length = _RECORD.unpack(file.read(_RECORD.size))
            at += _RECORD.size + length
            if opcode == Opcode.CHUNK and not chunked:
                self._require_chunk(length := min(length, end - file.tell()))
                yield from self._until_damage(self._mcap_chunk(file.read(length), wanted, schemas))
            if at > end or not opcode:
                raise EOFError
            if opcode == Opcode.MESSAGE:
                channel, time = _MESSAGE.unpack(file.read(min(length, _MESSAGE.size)))
                if wanted(topic := self.topics[channel]):
                    yield topic, time, _small(file, length - _MESSAGE.size)
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(_fields(file, length))
                schemas[schema.id] = schema
                self._require_chunk(sum(len(each.data) + (1 << 14) for each in schemas.values()))
            elif opcode == Opcode.CHANNEL:
                found = Channel.read(_fields(file, length))
                topic = Topic(found.topic, found.message_encoding)
                if found.schema_id:
                    schema = schemas[found.schema_id]
                    topic = Topic(*topic[:2], schema.name, schema.encoding, decode(schema.data))
                self._announce(found.id, topic)
            elif opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return

    def _mcap_chunk(self, record: bytes, wanted: Wanted, schemas: dict[int, Schema]) -> Iterator[Stored]:
        size, checksum, letters = _CHUNK.unpack_from(record)
        start = _CHUNK.size + letters + 8
        (length,) = struct.unpack_from("<Q", record, start - 8)
        compression, data = decode(record[_CHUNK.size : start - 8]), record[start : start + length]
        whole = len(data) == length
        data = self._chunk(compression, data, size) if compression else data
        if whole and checksum and zlib.crc32(data) != checksum:
            raise ValueError("a chunk fails its checksum")
        yield from self._mcap(io.BytesIO(data), len(data), wanted, schemas, chunked=True)

    def _ros1(self, file: BinaryIO, end: int, wanted: Wanted, chunked: bool = False) -> Iterator[Stored]:
        reader = extras.library("rosbags.rosbag1.reader", "logs", self.name)
        kinds = reader.RecordType
        at = file.tell()
        try:
            while at < end:
                file.seek(at)
                header = reader.Header.read(_sized(file))
                kind, length = header.get_uint8("op"), reader.read_uint32(file)
                if kind == kinds.CHUNK and header["compression"] == b"none":
                    at = file.tell()  # its records follow as any others
                    continue
                if (at := file.tell() + length) > end:
                    raise EOFError
                if kind == kinds.MSGDATA and wanted(topic := self.topics[header.get_uint32("conn")]):
                    yield topic, header.get_time("time"), _small(file, length)
                elif kind == kinds.CONNECTION:
                    file.seek(-4, os.SEEK_CUR)
                    fields = reader.Header.read(_sized(file))
                    texts = decode(fields["type"]), "ros1msg", decode(fields["message_definition"])
                    self._announce(header.get_uint32("conn"), Topic(decode(header["topic"]), "ros1", *texts))
                elif kind == kinds.CHUNK and not chunked:
                    self._require_chunk(length)
                    data = self._chunk(
                        decode(header["compression"]), file.read(length), header.get_uint32("size")
                    )
                    yield from self._ros1(io.BytesIO(data), len(data), wanted, chunked=True)
                elif kind == kinds.BAGHEADER:
                    if header.get("encryptor"):
                        raise InputError(f"{self.name} is encrypted.\nTry: rosbag decrypt")
                    self.damaged |= not 0 < header.get_uint64("index_pos") <= end
        except reader.ReaderError as error:
            raise ValueError from error

    def _database(self, wanted: Wanted) -> Iterator[Stored]:
        # A recorder that was killed leaves its last messages in a journal, which "immutable" would ignore.
        journal = Path(f"{self._path}-wal")
        mode = "mode=ro" if journal.is_file() and journal.stat().st_size else "immutable=1"
        with closing(sqlite3.connect(f"{self._path.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.text_factory = decode
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.LOG_CHUNK_BYTES)
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("PRAGMA writable_schema = ON")  # or else a cut file is refused whole
            query = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE 'CREATE TABLE%'"
            tables = {name for (name,) in database.execute(query)}
            if not {"topics", "messages"} <= tables:
                raise InputError(
                    f"{self.name} is an SQLite database, and no ROS 2 bag.\nTry: export its table as CSV"
                )
            definitions = {}
            if "message_definitions" in tables:
                query = "SELECT topic_type, encoding, encoded_message_definition FROM message_definitions"
                definitions = {kind: texts for kind, *texts in database.execute(query)}
            for number, *texts in database.execute("SELECT id, name, serialization_format, type FROM topics"):
                self._announce(number, Topic(*map(str, [*texts, *definitions.get(texts[2], ())])))
            numbers = ",".join(str(int(number)) for number, topic in self.topics.items() if wanted(topic))
            query = (
                "SELECT id, topic_id, timestamp, CASE WHEN length(data) <= ? THEN "
                f"CAST(data AS BLOB) END FROM messages WHERE +topic_id IN ({numbers}) ORDER BY id"
            )
            (page,) = database.execute("PRAGMA page_size").fetchone()
            last = _last_whole(database, page) if self._path.stat().st_size % page else math.inf
            self.damaged |= last < math.inf
            for row, number, time, data in database.execute(query, [limits.LOG_MESSAGE_BYTES]):
                if row > last:
                    return
                if wanted(topic := self.topics[number]):
                    yield topic, int(time), data


def _last_whole(database: sqlite3.Connection, page: int) -> int:
    """SQLite fills a page that is cut with zeros, so the messages that may lie on it do not count."""
    doubtful: deque[tuple[int, int]] = deque()  # each row, with the bytes up to its end
    last = total = 0
    with suppress(sqlite3.DatabaseError):
        for row, size in database.execute("SELECT id, length(data) FROM messages ORDER BY id"):
            if size is None:
                break
            doubtful.append((row, total := total + size + 8))
            while total - doubtful[0][1] > page:
                last = doubtful.popleft()[0]
    return last


def first_metadata(path: Path) -> str | None:
    """The name of the metadata record that follows an MCAP file's header, if one does."""
    with open_binary(path) as file:
        try:
            file.seek(len(MCAP))
            file.seek(_RECORD.unpack(file.read(_RECORD.size))[1], os.SEEK_CUR)
            opcode, length = _RECORD.unpack(file.read(_RECORD.size))
            return Metadata.read(_fields(file, length)).name if opcode == Opcode.METADATA else None
        except (*_DAMAGE, OverflowError):
            return None


def _small(file: BinaryIO, length: int) -> bytes | None:
    return file.read(length) if length <= limits.LOG_MESSAGE_BYTES else None


def _fields(file: BinaryIO, length: int) -> ReadDataStream:
    if length > limits.LOG_DEFINITION_BYTES:
        raise ValueError("a record is too large")
    return ReadDataStream(io.BytesIO(file.read(length)))


def _sized(file: BinaryIO) -> BinaryIO:
    """A ROS 1 header with its length, which the library would trust."""
    prefix = file.read(4)
    if (length := int.from_bytes(prefix, "little")) > limits.LOG_DEFINITION_BYTES:
        raise ValueError("a header is too large")
    return io.BytesIO(prefix + file.read(length))


def _unpack(compression: str, data: bytes, most: int) -> bytes:
    if compression == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(most)
    unpacker = bz2.BZ2Decompressor() if compression == "bz2" else lz4.frame.LZ4FrameDecompressor()
    return bytes(unpacker.decompress(data, max_length=most))
