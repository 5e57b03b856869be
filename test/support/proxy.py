"""A proxy on loopback that can go silent as Wi-Fi does: it drops bytes, and closes nothing."""

import contextlib
import socket
import threading


class Proxy(contextlib.AbstractContextManager):
    """Passes `url` on to the page at `target`, unless `drops` has that direction: up or down."""

    def __init__(self, target):
        self._target = ("127.0.0.1", int(target.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.drops = set()
        self.connections = 0
        self._sockets = [self._listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *_):
        for end in self._sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def mend(self):
        """Drop no more, and close the dead streams, so that the page need not wait to retry."""
        streams = self._sockets[1:]
        self.drops.clear()
        for end in streams:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                browser, _ = self._listener.accept()
                page = socket.create_connection(self._target)
                self._sockets += [browser, page]
                self.connections += 1
                for way in ((browser, page, "up"), (page, browser, "down")):
                    threading.Thread(target=self._pass_on, args=way, daemon=True).start()

    def _pass_on(self, source, sink, direction):
        """A stream that has lost bytes stays dead, as one does whose router has forgotten it."""
        is_dead = False
        with contextlib.suppress(OSError):
            for data in iter(lambda: source.recv(65536), b""):
                is_dead |= direction in self.drops
                if not is_dead:
                    sink.sendall(data)
            if not (is_dead or direction in self.drops):
                sink.shutdown(socket.SHUT_WR)
