"""Let only one process on this machine do a job, such as serving a robot's `enable`.

A claim is the name of an abstract socket. Linux frees it when its process ends, however that
happens. This module needs no ROS, so a launch file can look before it starts anything.
"""

import contextlib
import hashlib
import socket


class Claim:
    """Tries to take the sole right to a `job` in a ROS domain. `is_ours` says whether it did.

    The claim lasts until `close`, or until this object is dropped.
    """

    def __init__(self, domain: int, job: str) -> None:
        digest = hashlib.sha256(f"{domain}{job}".encode()).hexdigest()
        self._address = f"\0polestep-{digest}"
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.setblocking(False)
        try:
            self._socket.bind(self._address)
        except OSError:
            self.is_ours = False
        else:
            self.is_ours = True
            self._socket.listen()

    def knock(self) -> None:
        """Tell the process that has the claim that this one wanted it."""
        with contextlib.suppress(OSError):
            self._socket.connect(self._address)

    def has_had_a_knock(self) -> bool:
        """Return whether another process has knocked since the last call."""
        try:
            connection, _ = self._socket.accept()
        except BlockingIOError:
            return False
        connection.close()
        return True

    def close(self) -> None:
        """Give the claim up."""
        self._socket.close()


def is_claimed(domain: int, job: str) -> bool:
    """Return whether a process has the job, without disturbing that process.

    A bridge's job is the full name of its service `enable`.
    """
    with contextlib.closing(Claim(domain, job)) as claim:
        return not claim.is_ours
