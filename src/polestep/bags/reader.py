"""Find a rig in a rosbag2, whole or cut short, and read its topics by their relative names."""

import contextlib
import itertools
import shlex
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from polestep.bags.files import parts
from polestep.rig.config.loader import config_from_text, load_config
from polestep.rig.config.urdf import build_urdf
from polestep.rig.definition import Rig, topic_types
from polestep.rig.registry import known_rigs
from polestep.rig.topics import SHARED_TOPICS
from polestep.settings.errors import UserError, one_line, suggest

_STATES = "joint_states"
_MESSAGES_SAMPLED = 1000  # to learn a topic's joints


class Bag(contextlib.ExitStack):
    """An open bag, with its `rig`, the rig's `namespace`, and `start` and `end` in nanoseconds.

    `topic` names the one with the rig's states, and `renamed` maps our joints to the bag's names.
    `own` is a user's rig to look for. `joints` are the rig's, as the bag names them.
    `notes` say what could not be read.
    """

    def __init__(
        self,
        path: Path,
        namespace: str | None = None,
        topic: str | None = None,
        renamed: Mapping[str, str] | None = None,
        own: Rig | None = None,
    ) -> None:
        super().__init__()
        self.path, self.notes, self._renamed = path, list[str](), renamed or {}
        self._own, self._topics = own, SHARED_TOPICS
        self._types = get_typestore(Stores.ROS2_JAZZY)  # what is read is the same in all of them
        try:
            with self._explained():
                self._readers = self._open(parts(path, self))
            self._kinds = {_full(c.topic): c.msgtype for r in self._readers for c in r.connections}
            self._state_topic, self.rig = self._choose(namespace, topic)
        except BaseException:
            self.close()
            raise
        self.namespace = _namespace_of(self._state_topic)
        self._topics = topic_types([self.rig])
        for name, own_topic in self.rig.topics.items():
            if self._kinds.get(f"{self.namespace}/{name}") == own_topic.stamped_kind:
                self._topics[name] = own_topic.stamped_kind
        self.joints = [self._renamed.get(joint, joint) for joint in self.rig.joints]
        self.start = min(reader.start_time for reader in self._readers if reader.message_count)
        self.end = max(reader.end_time for reader in self._readers if reader.message_count)

    def raw(self, topics: Collection[str], start: int = 0) -> Iterator[tuple[str, int, bytes]]:
        """Yield topic, time of arrival and serialized message, in order of arrival."""
        names = {t if t.startswith("/") else f"{self.namespace}/{t}": t for t in topics}
        if names.pop(f"{self.namespace}/{_STATES}", None):
            names[self._state_topic] = _STATES
        return self._read(names, start)

    def decode(self, topic: str, data: bytes) -> Any:
        """Return the message that `raw` yielded."""
        try:
            return self._types.deserialize_cdr(data, self._topics[topic])
        except Exception as error:
            raise UserError(f"{self.path}: a message on {topic} is damaged: {error}") from None

    def text(self, topic: str) -> str:
        """Return the first String on a topic, or an empty one."""
        return next((self.decode(topic, data).data for _, _, data in self.raw([topic])), "")

    def descriptions(self) -> dict[str, str]:
        """Return the rig's URDF and YAML by topic; the shipped ones where the bag has none."""
        config = self.text("rig_config") or load_config(self.rig).text()
        urdf = self.text("robot_description") or build_urdf(config_from_text(config, self._own))
        return {"robot_description": urdf, "rig_config": config}

    def _open(self, files: list[Path]) -> list[Reader]:
        readers = []
        for file in files:
            try:
                readers.append(self.enter_context(Reader(file)))
            except Exception:
                if not (readers and file is files[-1]):
                    raise
                if file.stat().st_size:  # a recorder that is ended as it starts a part leaves one
                    self.notes.append(f"The last part, {file.name}, is damaged and is left out.")
        return readers

    def _read(self, names: dict[str, str], start: int = 0) -> Iterator[tuple[str, int, bytes]]:
        for reader in self._readers:
            named = [c for c in reader.connections if _full(c.topic) in names and c.msgcount]
            wanted = [c for c in named if c.msgtype == self._topics[names[_full(c.topic)]]]
            if wanted:  # to rosbags, none means all
                with self._explained():
                    for connection, time, data in reader.messages(wanted, start or None):
                        yield names[_full(connection.topic)], time, data

    def _choose(self, namespace: str | None, topic: str | None) -> tuple[str, Rig]:
        """Return the topic with the states, and the rig that they are of."""
        found = {name: self._joints_on(name) for name in self._candidates(topic)}
        rigs = {
            name: rig for name, joints in found.items() if (rig := self._rig_with(name, joints))
        }
        usual = {name: rig for name, rig in rigs.items() if name.endswith(f"/{_STATES}")}
        rigs = usual or rigs
        if not rigs:
            raise UserError(self._no_rig(found))
        known = list(dict.fromkeys(_namespace_of(name) or "/" for name in rigs))
        if namespace is not None:
            chosen = f"/{namespace.strip('/')}"
            rigs = {
                name: rig for name, rig in rigs.items() if (_namespace_of(name) or "/") == chosen
            }
            if not rigs:
                raise UserError(f"{self.path} has no rig in {chosen}; {suggest(chosen, known)}")
        elif len(known) > 1:
            raise UserError(f"{self.path} holds rigs in {', '.join(known)}. Name a namespace.")
        if len(rigs) > 1:
            raise UserError(f"{self.path} has states on {', '.join(rigs)}. Name one with --topic.")
        return rigs.popitem()

    def _candidates(self, topic: str | None) -> list[str]:
        topics = [
            name for name, kind in sorted(self._kinds.items()) if kind == self._topics[_STATES]
        ]
        if topic is None:  # our own commands and references are JointStates too
            other_uses = SHARED_TOPICS.keys() - {_STATES}
            return [name for name in topics if name.rpartition("/")[2] not in other_uses]
        if _full(topic) not in topics:
            advice = suggest(topic, topics) if topics else "it has none at all"
            raise UserError(f"{self.path} has no JointState on {topic}; {advice}")
        return [_full(topic)]

    def _joints_on(self, topic: str) -> list[str]:
        messages = itertools.islice(self._read({topic: _STATES}), _MESSAGES_SAMPLED)
        names = (name for _, _, data in messages for name in names_in(self.decode(_STATES, data)))
        return list(dict.fromkeys(names))

    def _rig_with(self, topic: str, found: list[str]) -> Rig | None:
        """Return the first rig whose joints were all found on a topic."""
        for rig in [*self._rig_named_beside(topic), *known_rigs(self._own)]:
            names = {self._renamed.get(joint, joint) for joint in rig.joints}
            if names and names <= set(found) and self._renamed.keys() <= set(rig.joints):
                return rig
        return None

    def _rig_named_beside(self, topic: str) -> list[Rig]:
        """Return the rig that the `rig_config` in a topic's namespace names, if it is usable."""
        for _, _, data in self._read({f"{_namespace_of(topic)}/rig_config": "rig_config"}):
            with contextlib.suppress(UserError):
                return [config_from_text(self.decode("rig_config", data).data, self._own).rig]
            break
        return []

    def _no_rig(self, found: dict[str, list[str]]) -> str:
        rigs = [rig for rig in known_rigs(self._own) if rig.joints]
        names = ", ".join(rig.name for rig in rigs)
        lines = [f"{self.path} holds no joint_states of a known rig ({names})."]
        lines.append("Its topics:" if self._kinds else "It has no topics at all.")
        for name, kind in sorted(self._kinds.items()):
            listed = f"  with the joints {', '.join(found[name][:20])}" if found.get(name) else ""
            lines.append(f"  {one_line(name)}  {kind}{listed}")
        if theirs := next((joints for joints in found.values() if len(joints) > 1), None):
            lines.append("To say which joint is which, give `polestep report` options such as:")
            for rig in rigs:
                if len(rig.joints) <= len(theirs):
                    pairs = map("{}={}".format, rig.joints, theirs)
                    lines.append("  " + " ".join(f"--joint {shlex.quote(pair)}" for pair in pairs))
        return "\n".join(lines)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # a damaged file can fail anywhere in sqlite, zstd or rosbags
            raise UserError(
                f"Cannot read {self.path}: {str(error).rstrip('.')}. If its recording "
                "was cut short, repair it with `mcap recover` or sqlite3's `.recover`."
            ) from None


def names_in(state: Any) -> list[str]:
    """Return a JointState's names. Joints with none are called by their places: 0, 1 and so on."""
    return state.name or [str(place) for place in range(len(state.position))]


def _full(topic: str) -> str:
    return topic if topic.startswith("/") else f"/{topic}"


def _namespace_of(topic: str) -> str:
    return topic.rpartition("/")[0]
