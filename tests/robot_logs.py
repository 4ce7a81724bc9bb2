"""Reads every group of a robot's log, and writes bags."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np
from mcap.writer import Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from rtid.streams.source import StreamEvent
from rtid_host.sources import open_source

EPOCH = 1_700_000_000


@dataclass
class Signals:
    groups: list
    rows: dict  # time and value, by name
    units: dict
    notes: str
    warnings: str
    tests: list


def signals(path, names=None):
    with closing(open_source(str(path))) as source:
        source.open()
        groups = [group for group in source.groups if names is None or set(names) & set(group.names)]
        pieces = list(source.pieces(groups))
    parts = {group: [] for group in groups}
    for piece in pieces:
        if not isinstance(piece, StreamEvent):
            parts[piece[0]].append(piece[1])
    rows = {}
    for group, each in parts.items():
        table = np.vstack(each)
        assert group.stamped
        assert table.shape == (group.rows, 1 + len(group.names))
        rows |= {name: table[:, [0, 1 + at]] for at, name in enumerate(group.names)}
    warnings = [each.message for each in pieces if isinstance(each, StreamEvent) and each.kind == "warning"]
    assert all("\nTry: " in each for each in warnings)
    units = {name: unit for group in groups for name, unit in group.units.items()}
    return Signals(groups, rows, units, "\n".join(source.notes), "\n".join(warnings), source.tests)


class Ros:
    """Makes the messages of one version of ROS, and writes them with rosbags."""

    def __init__(self, version=2):
        self.version = version
        self.store = get_typestore(Stores.ROS1_NOETIC if version == 1 else Stores.ROS2_HUMBLE)

    def new(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, stamp, frame=""):
        time = self.new("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9))
        return self.new("std_msgs/Header", *[7] * (self.version == 1), time, frame)

    def vector(self, x=0.0):
        return self.new("geometry_msgs/Vector3", x, 0.0, 0.0)

    def joints(self, stamp, names, position=(), velocity=(), effort=()):
        arrays = (np.array(each, float) for each in (position, velocity, effort))
        return self.new("sensor_msgs/JointState", self.header(stamp), list(names), *arrays)

    def wrench(self, stamp, force):
        wrench = self.new("geometry_msgs/Wrench", self.vector(force), self.vector())
        return self.new("geometry_msgs/WrenchStamped", self.header(stamp), wrench)

    def array(self, values):
        layout = self.new("std_msgs/MultiArrayLayout", [], 0)
        return self.new("std_msgs/Float64MultiArray", layout, np.array(values, float))

    def write(self, path, messages, storage="SQLITE3", compression=None):
        """`messages` holds the topic, the time of recording and the message."""
        if self.version == 1:
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
            writer.chunk_threshold = 2000
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
            serialize = self.store.serialize_cdr
            if compression:
                writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for topic, time, message in messages:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], round(time * 1e9), serialize(message, kind))
        return path


def write_mcap(path, topics, **options):
    """`topics` holds the name, the encoding, the schema and the messages, which are 10 ms apart."""
    with open(path, "wb") as file:
        writer = Writer(file, **options)
        writer.start()
        for name, encoding, schema, messages in topics:
            number = writer.register_schema(schema[0], schema[1], schema[2].encode()) if schema else 0
            channel = writer.register_channel(name, encoding, number)
            for at, data in enumerate(messages):
                writer.add_message(channel, EPOCH * 10**9 + at * 10**7, data, 0)
        writer.finish()
    return path
