"""What the server enforces by itself, shown with a client that is not our page."""

import contextlib
import http.client
import json
import socket
import threading
import time
from types import SimpleNamespace as Fields
from unittest import mock

import pytest

pytest.importorskip("aiohttp")
pytest.importorskip("viser")

import msgspec
import viser
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from polestep.page.page import Page
from polestep.page.scene import Scene
from polestep.page.visitor import FRAME_PERIOD, TOO_LATE
from polestep.rig.config.page_settings import WebSettings
from polestep.rig.panel.commands import CallService, Publish, answered
from polestep.rig.panel.live_state import OK, LiveState
from polestep.settings.errors import UserError
from support import wait_for
from support.page_bench import load_once

CAMERA = {"wxyz": (1, 0, 0, 0), "position": (1, 1, 1), "look_at": (0, 0, 0), "fov": 1.0}
CAMERA |= {"near": 0.1, "far": 9.0, "image_height": 9, "image_width": 9, "up_direction": (0, 0, 1)}
URDF = """<robot name="foot"><link name="odom"/>
<link name="l_sole"><visual><geometry><box size="0.1 0.1 0.1"/></geometry></visual></link>
<joint name="l_knee" type="continuous"><parent link="odom"/><child link="l_sole"/>
<origin xyz="0 0.03 -0.2"/><axis xyz="0 1 0"/></joint></robot>"""
STOP = [CallService("stop"), Publish("cmd_vel", (0.0, 0.0, 0.0))]


def open_socket(port, path, **options):
    sock = socket.create_connection(("127.0.0.1", port))  # so that no proxy is asked
    return connect(f"ws://127.0.0.1:{port}{path}", sock=sock, max_size=None, **options)


def open_scene(port, path):
    """Return a function that sends viser a message, and its socket."""
    scene = open_socket(port, path, subprotocols=[f"viser-v{viser.__version__}"])

    def send(kind, **fields):
        scene.send(msgspec.msgpack.encode({"type": kind, **fields}))

    return send, scene


class Tab:
    """Speaks the page's protocol. `state` is all the frames so far, the newest on top."""

    def __init__(self, site, **options):
        self.state = {}
        self._site = site
        self._requests = 0
        self.socket = open_socket(site.port, "/live", **options)
        self.until(lambda: "layout" in self.state)

    def send(self, **message):
        self.socket.send(json.dumps({"seen": self.state.get("time"), **message}))

    def until(self, condition):
        """Take and answer frames until a condition holds. Each try waits for the socket."""
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, "still waiting after 40 s"
            if self.receive():
                self.send()

    def ask(self, **message):
        """Send a request, and wait until it has been dealt with."""
        self._requests += 1
        self.send(request=self._requests, **message)
        self.until(lambda: self._requests in self.state["finished"])

    def press(self, label, value=None):
        self.ask(control=self._site.labels.index(label), value=value)

    def guess(self, pin):
        self.state.pop("pinRefusal", None)
        self.send(pin=pin)
        self.until(lambda: "token" in self.state or "pinRefusal" in self.state)
        return self.state.get("pinRefusal")

    def receive(self):
        """Take a frame without answering it, and return whether there was one."""
        self._site.tick()
        with contextlib.suppress(TimeoutError):
            self.state |= json.loads(self.socket.recv(timeout=0.003))
            self._site.now += 1.1 * FRAME_PERIOD  # so that the next frame is due
            return True
        return False


class Site(contextlib.ExitStack):
    """A page of the biped. `sent` are its commands, and `servos` is the bridge's state.

    Its time, `now`, passes only with each frame and with `pass_time`, however busy the machine is.
    """

    def __init__(self, capsys, urdf=URDF, **settings):
        super().__init__()
        config, panel = load_once("biped")
        self.now = 100.0
        self.servos = "enabled"
        self.is_reachable = True
        self.sent = []
        self.tried = []
        self.page = Page(
            WebSettings(**{"web_port": 0, **settings}), LiveState(), Fields(send=self._send)
        )
        self.callback(self.page.close)
        self.labels = [control.label for control in panel.controls]
        self.show = lambda urdf: self.page.show(config.rig, urdf, panel)
        self.show(urdf)
        self.printed = capsys.readouterr().out
        self.port = int(self.printed.split("http://")[1].split()[0].rpartition(":")[2])

    def tick(self):
        self.page.live.hear("krs3301_bridge", OK, "", {"state": self.servos}, self.now)
        self.page.tick(self.now)

    def pass_time(self, seconds):
        self.now += seconds
        self.tick()

    def tab(self, unlocked=False, **options):
        tab = Tab(self, **options)
        self.callback(tab.socket.close_socket)
        assert not (unlocked and tab.guess(self.page.access.pin))
        return tab

    def get(self, path, host="localhost"):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path, headers={"Host": host})
            response = connection.getresponse()
            response.read()
            return response

    def _send(self, command):
        if not self.is_reachable:
            self.tried.append(command)
            return None
        self.sent.append(command)
        return answered()


@pytest.fixture
def serve(capsys):
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Site(capsys, **settings))


def listening():
    psutil = pytest.importorskip("psutil")
    sockets = getattr(psutil.Process(), "net_connections", None) or psutil.Process().connections
    return {tuple(s.laddr) for s in sockets() if s.status == "LISTEN"}


def test_one_port_on_loopback_is_bound_and_other_sites_are_kept_out(serve):
    before = listening()
    site = serve(lan_address="127.0.0.2")  # which counts only with `lan`
    assert listening() - before == {("127.0.0.1", site.port)}

    page = site.get("/", "localhost:9000")  # as through an SSH tunnel
    assert (page.status, page.headers["X-Frame-Options"]) == (200, "DENY")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert site.get("/", "rebound.example").status == 403
    assert site.get("/", "127.0.0.1.example").status == 403
    assert {site.get(path).status for path in ("/../server.py", "/..%2Fpage.py", "/scene/x/")} == {
        404
    }
    tab = site.tab(origin=f"http://127.0.0.1:{site.port}")
    scene = f"/scene/{tab.state['scene']}/"
    assert site.get(scene).headers["X-Frame-Options"] == "SAMEORIGIN"
    assert site.get(f"{scene}?websocket=ws://other.example").status == 302
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        for path in ("/live", scene):
            with pytest.raises(InvalidStatus, match="403"):
                open_socket(site.port, path, origin=origin)


def test_the_lan_option_prints_the_address_a_qr_code_and_a_pin(serve, capsys):
    pytest.importorskip("qrcode")
    site = serve(lan=True, lan_address="127.0.0.2")
    site.tick()
    assert ("127.0.0.2", site.port) in listening()
    assert f"http://127.0.0.2:{site.port}" in site.printed
    assert site.printed.count("█") > 100
    assert site.page.access.pin in capsys.readouterr().out


def test_a_taken_port_gives_the_next_free_one(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert port < serve(web_port=port).port < port + 20


@pytest.mark.parametrize(("through_our_page", "tunnels"), [(False, 1), (True, 0)])
def test_a_request_for_a_share_link_opens_a_tunnel_in_viser_but_not_here(
    serve, through_our_page, tunnels
):
    with mock.patch("viser._viser.ViserTunnel") as tunnel, contextlib.ExitStack() as stack:
        tunnel.return_value.get_status.return_value = "failed"  # and nothing leaves this machine
        if through_our_page:
            site = serve()
            server, address = (
                site.page.viewer._server,
                (site.port, f"/scene/{site.tab().state['scene']}"),
            )
        else:
            server = viser.ViserServer("127.0.0.1", 0)
            stack.callback(server.stop)
            address = (server.get_port(), "/")
        send, scene = open_scene(*address)
        stack.callback(scene.close_socket)
        send("ShareUrlRequest")
        send("ViewerCameraMessage", **CAMERA)
        wait_for(server.get_clients)  # which has it once the camera has come
        server._thread_executor.shutdown()  # which waits for the request to be handled
    assert tunnel.call_count == tunnels


def test_without_the_pin_only_stop_works(serve):
    site = serve()
    owner, stranger = site.tab(unlocked=True), site.tab()
    assert not (stranger.state["layout"]["sections"] or stranger.state["controls"])
    stranger.send(token="a guess")
    for label in site.labels * 2:
        stranger.ask(control=site.labels.index(label), value="1")
        assert not site.sent
    stranger.ask(stop=True)
    assert site.sent[:2] == STOP
    assert site.page.access.pin not in str(stranger.state)
    assert site.page.access.token not in str(stranger.state)
    owner.until(lambda: site.now - owner.state["time"] < 0.1)
    owner.press("Enable")
    assert CallService("enable", True) in site.sent


def test_connecting_again_gives_no_more_guesses_but_a_token_needs_none(serve):
    site = serve()
    token = site.tab(unlocked=True).state["token"]
    assert all("Wrong PIN" in site.tab().guess("wrong") for _ in range(5))
    assert "Too many" in site.tab().guess(site.page.access.pin)
    woken = site.tab()
    woken.send(token=token)
    woken.until(lambda: woken.state["layout"]["sections"])
    assert not woken.state["layout"]["locked"]


def test_real_servos_lock_a_page_that_was_open(serve):
    site = serve()
    site.page.access.hear_bridge("emulated", site.now + 600)
    tab = site.tab()
    site.is_reachable = False
    tab.send(request=1, control=site.labels.index("Enable"))
    tab.until(site.tried.copy)  # so the enable has begun, and waits for its service
    site.page.access.hear_bridge("real", site.now)
    site.is_reachable = True
    tab.until(lambda: 1 in tab.state["finished"])
    assert tab.state["layout"]["locked"]
    assert not site.sent


def test_a_command_that_was_held_up_is_refused_but_a_stop_is_not(serve):
    site = serve()
    tab = site.tab(unlocked=True)
    site.pass_time(1.1 * TOO_LATE)
    tab.send(request=1, control=site.labels.index("March"))
    tab.send(request=2, stop=True)
    tab.until(lambda: 2 in tab.state["finished"])
    assert site.sent[:2] == STOP
    assert "A command came over a second late" in tab.state["refusals"][0]


def test_a_slow_tab_presses_and_holds_the_buttons_of_a_simulation_on_loopback(serve):
    site = serve()
    site.page.access.hear_bridge("emulated", site.now + 600)
    tab = site.tab()

    def press_late(request, label):
        """Take the frame that is due, and answer it only after a long while."""
        wait_for(tab.receive)
        site.pass_time(1.1 * TOO_LATE)
        tab.send(request=request, control=site.labels.index(label))

    for request, label in enumerate(("March", "Forward", "Forward")):
        press_late(request, label)
    tab.until(lambda: len(site.sent) > 1)
    assert site.sent[0] == Publish("motion", "march")
    assert site.sent[1].topic == "cmd_vel" and site.sent[1].value[0] > 0


@pytest.mark.parametrize(("unlocked", "words"), [(True, "A drag came"), (False, "needs the PIN")])
def test_a_drag_that_is_dropped_is_explained(serve, unlocked, words):
    site = serve()
    tab = site.tab(unlocked=unlocked)
    send, scene = open_scene(site.port, f"/scene/{tab.state['scene']}")
    site.callback(scene.close_socket)
    site.pass_time(1.2 * TOO_LATE)
    send("SceneNodeDragMessage")
    (connection,) = site.page._server.connections
    wait_for(lambda: connection.has_dropped_a_drag)  # before the tab catches up
    tab.until(lambda: words in str((tab.state["refusals"], tab.state.get("pinRefusal"))))


def test_nonsense_from_one_tab_leaves_stop_working_for_another(serve):
    site = serve()
    odd, owner = site.tab(unlocked=True), site.tab()
    for text in ("", "[1]", "null", '"a"', "[" * 5000, '{"seen": NaN, "pin": {}}', b"\xff"):
        odd.socket.send(text)
    for control in (-1, 999, "0", None, [0]):
        odd.ask(control=control)
    for value in (None, [], "1e999", "nan", "\ud800", 1e300):
        odd.press("Width", value)
    send, scene = open_scene(site.port, f"/scene/{odd.state['scene']}")
    scene.send(b"\xc1")
    send("ViewerCameraMessage", **{**CAMERA, "image_height": 0})
    wait_for(site.page.viewer._server.get_clients)
    odd.socket.send("x" * 100_000)
    with pytest.raises(ConnectionClosed):
        odd.until(lambda: False)
    scene.close_socket()
    assert not site.sent
    owner.ask(stop=True)
    assert site.sent[:2] == STOP


def test_a_urdf_that_cannot_be_drawn_leaves_stop_working(serve):
    site = serve()
    with pytest.raises(UserError, match="no URDF"):
        site.show("<html>")
    site.tab().ask(stop=True)
    assert site.sent[:2] == STOP


def test_viser_is_called_on_its_own_loop_alone_and_its_failure_is_only_shown(serve):
    site, threads = serve(), set()

    def fail(*_):
        threads.add(threading.current_thread())
        raise RuntimeError("deque mutated during iteration")

    tab = site.tab()
    send, scene = open_scene(site.port, f"/scene/{tab.state['scene']}")
    send("ViewerCameraMessage", **CAMERA)
    with mock.patch.object(Scene, "draw", fail):
        tab.until(lambda: "The 3-D view has failed" in str(tab.state["refusals"]))
    scene.close_socket()
    assert [thread.ident for thread in threads] == [
        site.page.viewer._server.get_event_loop()._thread_id
    ]
    tab.ask(stop=True)
    assert site.sent[:2] == STOP


def test_a_browser_that_reads_nothing_holds_nothing_up_and_piles_nothing_up(serve):
    site = serve()
    asleep, awake = site.tab(), site.tab()
    send, scene = open_scene(site.port, f"/scene/{asleep.state['scene']}")
    send("ViewerCameraMessage", **CAMERA)
    buffer, sizes = site.page.viewer._server._websock_server._broadcast_buffer, []
    for frame in range(30):
        site.page.live.signals["position/l_knee"], last = frame / 100, awake.state["time"]
        awake.until(lambda last=last: awake.state["time"] > last)
        sizes.append(len(buffer.message_from_id))
    scene.close_socket()
    assert sizes[-1] < sizes[5] + 10
    asleep.socket.recv()  # the one frame that it had asked for
    with pytest.raises(TimeoutError):
        asleep.socket.recv(timeout=0)
