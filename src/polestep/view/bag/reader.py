"""Find a rig in a rosbag2, whole or cut short, and read its topics by their relative names."""

import contextlib
import itertools
import re
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from polestep.config.loader import config_from_text, load_config
from polestep.config.urdf import build_urdf
from polestep.errors import UserError, printable, suggest
from polestep.view.topics import JOINTS, RECORDED

_SUFFIXES = (".db3", ".mcap")


class Bag(contextlib.ExitStack):
    """An open bag, with its `rig`, the rig's `namespace`, and `start` and `end` in nanoseconds."""

    def __init__(self, path: Path, namespace: str | None = None) -> None:
        super().__init__()
        self.path = path
        self._types = get_typestore(Stores.ROS2_JAZZY)  # what is read is the same in all of them
        try:
            with self._explained():
                self._readers = [self.enter_context(Reader(part)) for part in _parts(path)]
            self.namespace, self.rig = self._choose(namespace)
        except BaseException:
            self.close()
            raise
        self.start = min(reader.start_time for reader in self._readers)
        self.end = max(reader.end_time for reader in self._readers)

    def raw(self, topics: Collection[str], start: int = 0) -> Iterator[tuple[str, int, bytes]]:
        """Yield topic, time of arrival and serialized message, in order of arrival."""
        names = {t if t.startswith("/") else f"{self.namespace}/{t}": t for t in topics}
        return self._read(names, start)

    def decode(self, topic: str, data: bytes) -> Any:
        """Return the message that `raw` yielded."""
        try:
            return self._types.deserialize_cdr(data, RECORDED[topic])
        except Exception as error:
            raise UserError(f"{self.path}: a message on {topic} is damaged: {error}") from None

    def text(self, topic: str) -> str:
        """Return the first String on a topic, or an empty one."""
        return next((self.decode(topic, data).data for _, _, data in self.raw([topic])), "")

    def descriptions(self) -> dict[str, str]:
        """Return the rig's URDF and YAML by topic; the shipped ones where the bag has none."""
        config = self.text("rig_config") or load_config(self.rig).text()
        urdf = self.text("robot_description") or build_urdf(config_from_text(config))
        return {"robot_description": urdf, "rig_config": config}

    def _read(self, names: dict[str, str], start: int = 0) -> Iterator[tuple[str, int, bytes]]:
        for reader in self._readers:
            wanted = [
                c
                for c in reader.connections
                if c.topic in names and c.msgtype == RECORDED[names[c.topic]] and c.msgcount
            ]
            if wanted:  # to rosbags, none means all
                with self._explained():
                    for connection, time, data in reader.messages(wanted, start or None):
                        yield names[connection.topic], time, data

    def _choose(self, namespace: str | None) -> tuple[str, str]:
        topics = {c.topic: c.msgtype for reader in self._readers for c in reader.connections}
        rigs = {
            topic.removesuffix("/joint_states"): rig
            for topic in sorted(topics)
            if topic.endswith("/joint_states") and (rig := self._rig_on(topic))
        }
        if not rigs:
            listing = "".join(f"\n  {name}  {kind}" for name, kind in sorted(topics.items()))
            raise UserError(
                f"{self.path} holds no joint_states of a cart-pole, an arm or a biped. "
                + (f"Its topics:{printable(listing)}" if topics else "It has no topics at all.")
            )
        known = [printable(name) or "/" for name in rigs]
        if namespace is None:
            if len(rigs) > 1:
                raise UserError(f"{self.path} holds rigs in {', '.join(known)}. Name a namespace.")
            return rigs.popitem()
        chosen = f"/{namespace.strip('/')}".rstrip("/")
        if chosen not in rigs:
            raise UserError(f"{self.path} has no rig in {chosen or '/'}; {suggest(chosen, known)}")
        return chosen, rigs[chosen]

    def _rig_on(self, topic: str) -> str | None:
        for _, _, data in itertools.islice(self._read({topic: "joint_states"}), 1000):
            names = set(self.decode("joint_states", data).name)
            for rig, joints in JOINTS.items():
                if names.issuperset(joints):
                    return rig
        return None

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # a damaged file can fail anywhere in sqlite, zstd or rosbags
            raise UserError(
                f"Cannot read {self.path}: {printable(str(error)).rstrip('.')}. If its recording "
                "was cut short, repair it with `mcap recover` or sqlite3's `.recover`."
            ) from None


def check_sqlite_path(path: Path) -> None:
    """Refuse a path that rosbags would misread, since it puts it in a URI unquoted."""
    if found := re.search(r"[?#]|%[0-9a-fA-F]{2}", str(path.resolve())):
        raise UserError(f"{path}: a sqlite3 bag cannot have {found[0]} in its path. Rename it.")


def _parts(path: Path) -> list[Path]:
    """Return what to open, in order. The files need no metadata, which a kill leaves out."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if path.name == "metadata.yaml":
        path = path.parent
    files = [file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()]
    for file in files:
        if ".db3" in file.suffixes:
            check_sqlite_path(file)
    if (metadata := path / "metadata.yaml") in files and re.search(
        r"(?i)compression_mode: *['\"]?(file|message)", metadata.read_text()
    ):
        return [path]
    files = [file.resolve() for file in files if file.suffix in _SUFFIXES]
    if not files:
        raise UserError(f"{path} is not a ROS 2 bag. Name a bag's folder, or a .db3 or .mcap file.")
    for file in files:
        if any(Path(f"{file}-{log}").exists() for log in ("journal", "wal")):
            # A write was cut short. rosbags would read half of it, but sqlite undoes it.
            with contextlib.closing(sqlite3.connect(file)) as database:
                database.execute("PRAGMA schema_version")
    return sorted(files, key=lambda file: (len(file.name), file.name))  # _9 before _10
