"""Turns a topic's messages into named numbers."""

import json
import math
from collections.abc import Callable
from typing import Any

from rtid import limits
from rtid.streams.quoting import quote
from rtid_host.sources.files.robots import ros_types
from rtid_host.sources.files.robots.robot_log import LONG_ARRAYS
from rtid_host.sources.files.robots.ros_types import ARRAY, BASE, NAME, SEQUENCE, UnreadableTopic
from rtid_host.sources.files.robots.storage import Topic

Numbers = dict[str, float]
Stamped = tuple[float, Numbers]  # the stamp in seconds, 0 where it is not set
LeaveOut = Callable[[str, str], None]  # takes the reason and the name

LARGE = f"images, point clouds, maps and messages over {limits.LOG_MESSAGE_BYTES >> 10} KiB"
JOINT_STATE = "sensor_msgs/msg/JointState"
_TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_HEADER = "std_msgs/msg/Header"
_TIMES = ("builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration")
_BOOKKEEPING = (_HEADER, "std_msgs/msg/MultiArrayLayout")
_BULKY = {
    *(f"sensor_msgs/msg/{each}" for each in ("Image", "CompressedImage", "PointCloud", "PointCloud2")),
    *("sensor_msgs/msg/LaserScan", "sensor_msgs/msg/MultiEchoLaserScan", "stereo_msgs/msg/DisparityImage"),
    *("nav_msgs/msg/OccupancyGrid", "nav_msgs/msg/Path", "theora_image_transport/msg/Packet"),
    *("visualization_msgs/msg/Marker", "visualization_msgs/msg/MarkerArray"),
}
# By REP 103. A JointState has none, since it does not say whether a joint turns or slides.
_UNITS = {
    "geometry_msgs/msg/Accel": {"linear": "m/s^2", "angular": "rad/s^2"},
    "geometry_msgs/msg/Pose": {"position": "m"},
    "geometry_msgs/msg/Pose2D": {"x": "m", "y": "m", "theta": "rad"},
    "geometry_msgs/msg/Transform": {"translation": "m"},
    "geometry_msgs/msg/Twist": {"linear": "m/s", "angular": "rad/s"},
    "geometry_msgs/msg/Wrench": {"force": "N", "torque": "N*m"},
    "sensor_msgs/msg/BatteryState": {"voltage": "V", "current": "A"},
    "sensor_msgs/msg/FluidPressure": {"fluid_pressure": "Pa"},
    "sensor_msgs/msg/Imu": {"angular_velocity": "rad/s", "linear_acceleration": "m/s^2"},
    "sensor_msgs/msg/MagneticField": {"magnetic_field": "T"},
    "sensor_msgs/msg/Range": {"range": "m"},
}


class TopicDecoder:
    """This one reads JSON."""

    def __init__(self, topic: Topic, leave_out: LeaveOut) -> None:
        self.units: dict[str, str] = {}
        self.relabelled = False  # the names in a message changed, so an index may not keep its meaning
        self._topic, self._leave_out = topic.name, leave_out
        self._labels: list[Any] = []
        self._first_labels: list[Any] | None = None

    def decode(self, data: bytes) -> list[Stamped]:
        self._labels = []
        found = self._decode(data)
        if self._labels:
            self._first_labels = self._first_labels or self._labels
            self.relabelled |= self._labels != self._first_labels
        if sum(len(numbers) for _, numbers in found) > limits.LOG_MESSAGE_VALUES:
            raise UnreadableTopic(f"topics of more than {limits.LOG_MESSAGE_VALUES:,} numbers a message")
        return found

    def _decode(self, data: bytes) -> list[Stamped]:
        message, stamp = json.loads(data, parse_int=float), 0.0  # unlike msgspec, it takes NaN
        if isinstance(message, dict):
            header = message.get("header")
            holder, key = (header, "stamp") if isinstance(header, dict) else (message, "timestamp")
            if isinstance(time := holder.get(key), dict) and "sec" in time:
                stamp = time["sec"] + (time.get("nsec") or time.get("nanosec") or 0) / 1e9
                del holder[key]
        numbers: Numbers = {}
        self._add_json(numbers, self._topic, message)
        return [(stamp if math.isfinite(stamp) else 0.0, numbers)]

    def _add_json(self, numbers: Numbers, path: str, value: Any) -> None:
        if isinstance(value, float | bool):
            numbers[path] = value
        elif isinstance(value, dict):
            for key, each in value.items():
                self._add_json(numbers, f"{path}/{key}", each)
        elif isinstance(value, list) and self._is_short(path, value):
            for at, each in enumerate(value):
                self._add_json(numbers, f"{path}[{at}]", each)
        elif isinstance(value, str):
            self._add_text(path, value)

    def _is_short(self, path: str, values: Any) -> bool:
        if len(values) > limits.LOG_ARRAY:
            self._leave_out(LONG_ARRAYS, path)
        return len(values) <= limits.LOG_ARRAY

    def _add_text(self, path: str, text: str) -> None:
        self._leave_out("the text in", self._topic)
        if "[" in path and "name" in path.rpartition("/")[2]:
            self._labels.append(text)


class RosDecoder(TopicDecoder):
    def __init__(self, topic: Topic, leave_out: LeaveOut, user: str) -> None:
        super().__init__(topic, leave_out)
        self._type = ros_types.full_name(topic.type)
        if self._type in _BULKY:
            raise UnreadableTopic(LARGE)
        self._types, self._deserialize = ros_types.load(topic, user)
        self._header = next((name for name, kind in self._types[self._type] if kind == (NAME, _HEADER)), None)

    def _decode(self, data: bytes) -> list[Stamped]:
        message = self._deserialize(data)
        if self._type in _TRANSFORMS:
            return [self._transform(each) for each in message.transforms]
        numbers: Numbers = {}
        if self._type == JOINT_STATE:
            self._add_joints(numbers, message)
        else:
            self._add(numbers, self._topic, (NAME, self._type), message, None)
        return [(_seconds(getattr(message, self._header).stamp) if self._header else 0.0, numbers)]

    def _add_joints(self, numbers: Numbers, message: Any) -> None:
        joints = message.name
        named = all(joints) and len(set(joints)) == len(joints)
        for field in ("position", "velocity", "effort"):
            values, path = getattr(message, field).tolist(), f"{self._topic}/{field}"
            if named and len(values) == len(joints):
                for joint, value in zip(joints, values, strict=True):
                    if not math.isnan(value):  # ros2_control's word for a quantity that a joint lacks
                        numbers[f"{self._topic}/{joint}/{field}"] = value
            elif values and self._is_short(path, values):
                self._labels.append(joints)
                numbers.update((f"{path}[{at}]", value) for at, value in enumerate(values))

    def _transform(self, each: Any) -> Stamped:
        numbers: Numbers = {}
        path = f"{self._topic}/{each.header.frame_id.strip('/')}/{each.child_frame_id.strip('/')}"
        self._add(numbers, path, (NAME, "geometry_msgs/msg/Transform"), each.transform, None)
        return _seconds(each.header.stamp), numbers

    def _add(self, numbers: Numbers, path: str, kind: Any, value: Any, unit: str | None) -> None:
        if kind[0] == BASE and kind[1][0] == "string":
            self._add_text(path, value)
        elif kind[0] == BASE:
            numbers[path] = float(value)
            if unit:
                self.units[path] = unit
        elif kind[0] in (ARRAY, SEQUENCE):
            for at, each in enumerate(value if self._is_short(path, value) else ()):
                self._add(numbers, f"{path}[{at}]", kind[1][0], each, unit)
        elif kind[1] in _TIMES:
            numbers[path] = _seconds(value)
        elif kind[1] not in _BOOKKEEPING:
            units = _UNITS.get(kind[1], {})
            # An empty message has a member that is no field.
            for (field, inner), each in zip(self._types[kind[1]], vars(value).values(), strict=False):
                if field != "structure_needs_at_least_one_member":
                    self._add(numbers, f"{path}/{field}", inner, each, units.get(field, unit))


def decoder_for(topic: Topic, leave_out: LeaveOut, user: str) -> TopicDecoder:
    if topic.encoding == "json":
        return TopicDecoder(topic, leave_out)
    if topic.encoding in ("cdr", "ros1") and topic.language != "omgidl":
        return RosDecoder(topic, leave_out, user)
    raise UnreadableTopic(f"topics encoded as {quote(topic.language or topic.encoding)}")


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)
