"""All that polestep needs of rosbags beyond its public interface.

Left alone, its writer commits only at the end, so a killed recorder would lose the whole bag.
"""

import sqlite3
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Writer


class SqliteStorage:
    """The database behind an open Writer."""

    def __init__(self, writer: Writer) -> None:
        self._storage: Any = writer.storage

    @property
    def path(self) -> Path:
        """The .db3 file."""
        return Path(self._storage.path)

    @property
    def connection(self) -> sqlite3.Connection:
        """The connection that the writer inserts through."""
        connection: sqlite3.Connection = self._storage.conn
        return connection

    def reconnect(self) -> None:
        """Have the writer go on in the file that is now at `path`."""
        self._storage.conn = sqlite3.connect(self.path)
        self._storage.cursor = self._storage.conn.cursor()
