"""Write a rosbag2 that survives a kill or a full disk.

It is sqlite3, because a commit makes everything before it readable with no index or metadata.
"""

import contextlib
import itertools
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from polestep.errors import UserError
from polestep.view.bag.reader import check_sqlite_path


class BagWriter:
    """A new bag. After a failed write, `failure` says why and later messages are dropped."""

    def __init__(self, directory: Path) -> None:
        check_sqlite_path(directory)
        try:
            self.path = _free_path(directory)
            self._writer = Writer(self.path, version=8)
            self._writer.open()
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", error)
            raise UserError(
                f"Cannot record to {directory}: {reason}. Choose another folder."
            ) from None
        distribution = f"ROS2_{os.environ.get('ROS_DISTRO', 'jazzy').upper()}"
        self._types = get_typestore(Stores.__members__.get(distribution, Stores.LATEST))
        self._connections: dict[str, Connection] = {}
        self.failure = ""

    def write(self, topic: str, kind: str, time: int, data: bytes, latched: bool = False) -> None:
        """Add a serialized message, received at `time` nanoseconds."""
        if self.failure:
            return
        with self._guard():
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(
                    topic, kind, typestore=self._types, offered_qos_profiles=[_qos(latched)]
                )
            self._writer.write(self._connections[topic], time, data)

    def flush(self) -> None:
        """Make all messages so far safe on disk. Left alone, rosbags commits only at the end."""
        storage: Any = self._writer.storage
        if storage is not None:
            with self._guard():
                storage.conn.commit()

    def close(self) -> None:
        """Finish the bag."""
        if not self.failure:
            with self._guard():
                self._writer.close()

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.failure = (
                f"Recording stopped: {error}. Is the disk full? "
                f"`polestep report` still reads what {self.path} holds."
            )
            with contextlib.suppress(OSError, sqlite3.Error):
                self._writer.abort()


def _free_path(directory: Path) -> Path:
    """Return `directory` if it is missing or empty, or else a numbered name beside it."""
    directory = directory.expanduser().resolve()
    if directory != Path.cwd():
        with contextlib.suppress(OSError):
            directory.rmdir()  # which succeeds only on an empty folder
    if directory == Path.cwd() or directory.is_mount():
        directory /= "polestep-bag"  # beside these would be another place altogether
    numbered = (directory.with_name(f"{directory.name}-{n}") for n in itertools.count(2))
    return next(p for p in itertools.chain([directory], numbered) if not os.path.lexists(p))


def _qos(latched: bool) -> Qos:
    """Return what `ros2 bag play` is to offer. RViz shows no robot unless it is latched again."""
    unset = QosTime(0, 0)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=1 if latched else 10,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
