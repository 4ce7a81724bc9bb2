"""ROS 1 and ROS 2 bags, and MCAP files of ROS or JSON messages."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from rtid.streams.quoting import printable
from rtid_host.sources.files.robots import bag_folder
from rtid_host.sources.files.robots.decoders import JOINT_STATE, LARGE, Numbers, TopicDecoder, decoder_for
from rtid_host.sources.files.robots.robot_log import RobotLog, RowBatch, cut_off, some
from rtid_host.sources.files.robots.ros_types import UnreadableTopic, full_name
from rtid_host.sources.files.robots.storage import Topic
from rtid_host.sources.files.robots.tracks import BagClock, TopicTrack, TopicTracks
from rtid_host.sources.groups import Group, Piece

_KNOTS = 100_000


class _Timed(NamedTuple):
    topic: str
    track: TopicTrack
    by_stamp: bool  # or else by the time of recording
    moved: bool  # from the recorder's clock to the bag's


class BagFile(RobotLog):
    form = "bag"
    _fix = "record the topics that you need as ROS messages with their definitions, or as JSON"

    def __init__(self, path: Path, folder: Path | None = None) -> None:
        """`folder` is given where the whole of it is meant, and `path` is a file in it."""
        super().__init__(path)
        self.name = printable(str(folder or path))
        self._folder = folder
        self._decoders: dict[Topic, TopicDecoder | None] = {}
        self._refused: set[str] = set()

    def _list(self, file: BinaryIO) -> list[Group]:
        self._storages = bag_folder.storages(self._files(file), self._resources)
        topics: defaultdict[str, TopicTracks] = defaultdict(TopicTracks)
        failed: Counter[str] = Counter()
        signals = 0
        for topic, recorded, stamp, numbers in self._messages(None, failed):
            if new := topics[topic].add(numbers, recorded, stamp):
                self._require_signals(signals := signals + new)
        tracks = [(topic, track) for topic in topics if topic not in self._refused for track in topics[topic]]
        read = {topic for topic, _ in tracks}
        for storage in self._storages:
            self._doubts += [cut_off(storage.name)] * storage.damaged
            for each in storage.topics.values():
                if (
                    each.name not in read
                    and each.name not in self._refused
                    and self._decoders.get(each, True)
                ):
                    why = "that do not fit their type" if failed[each.name] else "without numbers"
                    self._leave_out(f"topics of messages {why}", each.name)
        joints = {each.name for each in self._decoders if full_name(each.type) == JOINT_STATE}
        tracks.sort(key=lambda each: (each[0] not in joints, -each[1].rows, -len(each[1].names)))
        self._sources = {self._group(timed, failed[timed.topic]): timed for timed in self._timed(tracks)}
        return self._listed(list(self._sources))

    def _files(self, file: BinaryIO) -> list[Path]:
        if bag_folder.METADATA_KEY.encode() not in file.read(4096) or self._path.suffix != ".yaml":
            return bag_folder.numbered_files(self._folder) if self._folder else [self._path]
        paths = bag_folder.listed_files(self._path, self.name)
        if missing := [path.name for path in paths if not path.is_file()]:
            self._doubts.append(f"{self.name} lacks {some(missing)}.\nTry: copy the bag's whole folder")
        return [path for path in paths if path.is_file()]

    def _decoder(self, topic: Topic) -> TopicDecoder | None:
        if topic not in self._decoders:
            try:
                self._decoders[topic] = decoder_for(topic, self._leave_out, self.name)
            except UnreadableTopic as reason:
                self._decoders[topic] = None
                self._leave_out(str(reason), topic.name)
        return self._decoders[topic]

    def _messages(
        self, names: Container[str] | None, failed: Counter[str]
    ) -> Iterator[tuple[str, float, float, Numbers]]:
        """The topic, the time of recording, the stamp and the numbers. None names every topic."""

        def wanted(topic: Topic) -> bool:
            if topic.name in self._refused or (names is not None and topic.name not in names):
                return False
            return self._decoder(topic) is not None

        for storage in self._storages:
            for topic, nanoseconds, data in storage.messages(wanted):
                decoder = self._decoders[topic]
                assert decoder
                try:
                    if data is None:
                        raise UnreadableTopic(LARGE)
                    found = decoder.decode(data)
                except UnreadableTopic as reason:
                    self._refused.add(topic.name)
                    self._leave_out(str(reason), topic.name)
                except Exception:  # the library reports a damaged message with almost any type
                    failed[topic.name] += 1
                else:
                    for stamp, numbers in found:
                        yield topic.name, nanoseconds / 1e9, stamp, numbers

    def _timed(self, tracks: list[tuple[str, TopicTrack]]) -> list[_Timed]:
        """Puts every track on one clock: that of the first with stamps."""
        self._clock = recorder = BagClock()
        leader, lead = next(((topic, track) for topic, track in tracks if track.stamped), ("", None))
        if lead and not recorder.agrees(lead):
            knots = (
                (recorded, stamp)
                for _, recorded, stamp, numbers in self._messages({leader}, Counter())
                if stamp and lead.names[0] in numbers
            )
            self._clock = BagClock(islice(knots, 0, None, 1 + lead.rows // _KNOTS))
            self.notes.append(
                f"The time is header.stamp of {some([leader])}, which is not on the recorder's clock, "
                f"and runs at {self._clock.speed:.3g} times its speed."
            )
        timed = []
        for topic, track in tracks:
            own = track is lead or self._clock.agrees(track)
            moved = not own and self._clock is not recorder
            timed.append(_Timed(topic, track, own or recorder.agrees(track), moved))
        by_stamp = [each.topic for each in timed if each.by_stamp]
        if by_stamp and (others := [each.topic for each in timed if not each.by_stamp]):
            self.notes.append(
                f"The time is header.stamp for {some(by_stamp)}. It is the time of recording for "
                f"{some(others)}, whose stamps are not set or on another clock."
            )
        return timed

    def _group(self, timed: _Timed, failed: int) -> Group:
        decoders = [each for topic, each in self._decoders.items() if each and topic.name == timed.topic]
        names = self._selectable(timed.track.names)
        units = {
            name: decoder.units[raw]
            for decoder in decoders
            for name, raw in zip(names, timed.track.names, strict=True)
            if raw in decoder.units
        }
        group = Group(names, units, timed.track.rows, stamped=True)
        topic, doubts = some([timed.topic]), self._doubts_of[group]
        if failed:
            doubts.append(
                f"Left out messages of {topic} that do not fit its type: {failed:,}.\n"
                "Try: another copy of the bag, or record it with one version of that type"
            )
        if timed.moved:
            doubts.append(
                f"{topic} is not on the bag's clock, and was placed on it by the times of recording, "
                "which may be late.\nTry: stamp every topic by one clock, or record with --use-sim-time"
            )
        if any(decoder.relabelled for decoder in decoders) and any("[" in name for name in names):
            doubts.append(
                f"The names in the messages of {topic} change, so an index may not always mean the same.\n"
                "Try: publish them in one order, or as a JointState with a name for each value"
            )
        return group

    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        yield from self._warnings(groups)
        chosen: defaultdict[str, dict[str, Group]] = defaultdict(dict)  # by topic, and by their first signal
        for group in groups:
            timed = self._sources[group]
            chosen[timed.topic][timed.track.names[0]] = group
        batch = RowBatch()
        for topic, recorded, stamp, numbers in self._messages(chosen, Counter()):
            for first in chosen[topic].keys() & numbers.keys():
                timed = self._sources[group := chosen[topic][first]]
                time = stamp if stamp and timed.by_stamp else recorded
                if timed.by_stamp and not (stamp or timed.moved):
                    time = self._clock.at(np.array([recorded]))[0]
                if batch.add(group, [time, *map(numbers.__getitem__, timed.track.names)]):
                    yield from self._taken_from(batch)
        yield from self._taken_from(batch)

    def _taken_from(self, batch: RowBatch) -> Iterator[Piece]:
        for group, rows in batch.take():
            if self._sources[group].moved:
                rows[:, 0] = self._clock.at(rows[:, 0])
            yield group, rows
