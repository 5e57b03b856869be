"""Write a rosbag2 that survives a kill, a full disk, and other programs that open it meanwhile.

The storage is sqlite3, because there a commit makes everything before it readable, with no index
or metadata. During the recording it keeps a write-ahead log, so a reader never holds up the writer.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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

from polestep.bags.files import check_sqlite_path
from polestep.bags.rosbags_internals import SqliteStorage
from polestep.settings.errors import UserError

_MOST_UNWRITTEN = 200_000_000  # bytes that wait in memory while the file is locked


class _Unwritten(NamedTuple):
    topic: str
    kind: str
    time: int
    data: bytes
    latched: bool


class BagWriter:
    """A new bag, in `directory` or, if that holds anything, in a numbered folder beside it.

    Attributes:
        path: The folder that it has chosen.
        failure: Why a write has failed, or "". After a failure, all messages are dropped.
    """

    def __init__(self, directory: Path) -> None:
        check_sqlite_path(directory)
        try:
            self.path = _free_path(directory)
            self._writer = Writer(self.path, version=8)
            self._writer.open()
            self._storage = SqliteStorage(self._writer)
            self._database.commit()
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA busy_timeout = 0")
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", error)
            raise UserError(
                f"Cannot record to {directory}: {reason}. Choose another folder."
            ) from None
        distribution = f"ROS2_{os.environ.get('ROS_DISTRO', 'jazzy').upper()}"
        self._types = get_typestore(Stores.__members__.get(distribution, Stores.LATEST))
        self._connections: dict[str, Connection] = {}
        self._unwritten: list[_Unwritten] = []
        self._unwritten_bytes = 0
        self.failure = ""

    def write(self, topic: str, kind: str, time: int, data: bytes, latched: bool = False) -> None:
        """Add a message, which `flush` then stores.

        Args:
            topic: Its full name.
            kind: Its type, such as `std_msgs/msg/String`.
            time: When it was received, in nanoseconds.
            data: The serialized message.
            latched: Whether a player is to offer the topic as transient local.
        """
        if not self.failure:
            self._unwritten.append(_Unwritten(topic, kind, time, data, latched))
            self._unwritten_bytes += len(data)

    def flush(self) -> None:
        """Make the messages so far safe on disk, unless another program is changing the file."""
        if self.failure:
            return
        with self._noting_failure():
            has_the_lock = self._try_to_lock()
            if has_the_lock or self._unwritten_bytes > _MOST_UNWRITTEN:
                self._store()

    def close(self) -> None:
        """Finish the bag."""
        if self.failure:
            return
        with self._noting_failure():
            if not self._try_to_lock():
                self._move_to_a_copy()
            self._store()
            if not self._try_to_end_the_log():
                self._move_to_a_copy()
            self._writer.close()

    @property
    def _database(self) -> sqlite3.Connection:
        return self._storage.connection

    def _try_to_lock(self) -> bool:
        return self._try_to_execute("BEGIN IMMEDIATE")

    def _try_to_end_the_log(self) -> bool:
        """Turn the bag into one plain file, as other tools expect it."""
        return self._try_to_execute("PRAGMA journal_mode = DELETE")

    def _try_to_execute(self, statement: str) -> bool:
        """Return False if another program has locked the database."""
        try:
            self._database.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
            return False
        return True

    def _store(self) -> None:
        for topic, kind, time, data, latched in self._unwritten:
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(
                    topic, kind, typestore=self._types, offered_qos_profiles=[_qos(latched)]
                )
            self._writer.write(self._connections[topic], time, data)
        self._unwritten = []
        self._unwritten_bytes = 0
        self._database.commit()
        with contextlib.suppress(sqlite3.Error):  # if this fails, the log still has it all
            self._database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _move_to_a_copy(self) -> None:
        """Leave the file to the program that still has it open, and go on in a copy of it."""
        file = self._storage.path
        copy = file.with_suffix(".copy")
        self._database.execute("VACUUM INTO ?", [str(copy)])
        self._database.close()
        copy.replace(file)
        for log in ("wal", "shm"):
            Path(f"{file}-{log}").unlink(missing_ok=True)
        self._storage.reconnect()

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            cause = "Is the disk full?"
            if "locked" in str(error):
                cause = "Another program is changing it."
            self.failure = (
                f"Recording stopped: {error}. {cause} "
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
        directory /= "polestep-bag"  # a folder beside these is not where the user would look
    candidate = directory
    number = 1
    while os.path.lexists(candidate):
        number += 1
        candidate = directory.with_name(f"{directory.name}-{number}")
    return candidate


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
