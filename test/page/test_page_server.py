"""What the server enforces by itself, shown with a client that is not our page."""

import contextlib
import http.client
import io
import socket
import time
from types import SimpleNamespace as Fields
from unittest import mock

import numpy as np
import pytest

pytest.importorskip("viser")
pytest.importorskip("yourdfpy")

import msgspec
import viser
import yourdfpy
import zstandard
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from polestep.config.loader import load_config
from polestep.config.urdf import build_urdf
from polestep.config.web import WebSettings
from polestep.errors import UserError
from polestep.page import markers
from polestep.page.live import Link, Live
from polestep.page.page import Page
from polestep.page.server import Server
from support import wait_for

CAMERA = {"wxyz": (1, 0, 0, 0), "position": (1, 1, 1), "look_at": (0, 0, 0), "fov": 1.0}
CAMERA |= {"near": 0.1, "far": 9.0, "image_height": 9, "image_width": 9, "up_direction": (0, 0, 1)}
URDF = """<robot name="foot"><link name="odom"/>
<link name="l_sole"><visual><geometry><box size="0.1 0.1 0.1"/></geometry></visual></link>
<joint name="l_knee" type="continuous"><parent link="odom"/><child link="l_sole"/>
<origin xyz="0 0.03 -0.2"/><axis xyz="0 1 0"/></joint></robot>"""


class Client:
    """Speaks viser's protocol. `tick` runs the page while the client waits."""

    def __init__(self, port, tick=lambda: None, **options):
        self._tick, self.heard = tick, []
        sock = socket.create_connection(("127.0.0.1", port))  # so that no proxy is asked
        protocols = [f"viser-v{viser.__version__}"]
        url = f"ws://127.0.0.1:{port}"
        self.socket = connect(url, sock=sock, subprotocols=protocols, max_size=None, **options)
        self.send("ViewerCameraMessage", **CAMERA)

    def send(self, kind, **fields):
        self.socket.send(msgspec.msgpack.encode({"type": kind, **fields}))

    def set(self, uuid, value=True):
        self.send("GuiUpdateMessage", uuid=uuid, updates={"value": value})

    def listen(self):
        self._tick()
        with contextlib.suppress(TimeoutError):
            while frame := self.socket.recv(timeout=0):
                packed = frame[16 : 16 + int.from_bytes(frame[8:16], "little")]
                self.heard += msgspec.msgpack.decode(zstandard.decompress(packed))["messages"]

    def hears(self, text, times=1):
        wait_for(lambda: str(self.heard).count(text) >= times, meanwhile=self.listen)

    def widgets(self):
        return {m["props"]["label"]: m["uuid"] for m in self.heard if "label" in m.get("props", ())}

    def widget(self, label):
        return wait_for(lambda: self.widgets().get(label), meanwhile=self.listen)

    def guess(self, pin):
        self.set(self.widget("PIN"), pin)
        self.set(self.widget("Unlock"))


@pytest.fixture
def serve(capsys):
    """Start a page of the biped, whose commands go to a mock."""
    with contextlib.ExitStack() as stack:

        def start(**settings):
            link = mock.create_autospec(Link, instance=True)
            page = Page(WebSettings(web_port=0, **settings), Live(), link)
            stack.callback(page.close)
            page.show(load_config("biped"), URDF)
            printed = capsys.readouterr().out
            port = int(printed.split("http://")[1].split()[0].rpartition(":")[2])

            def client(**options):
                made = Client(port, page.tick, **options)
                stack.callback(made.socket.close)
                return made

            return Fields(page=page, link=link, port=port, client=client, printed=printed)

        yield start


def listening(port):
    psutil = pytest.importorskip("psutil")
    sockets = getattr(psutil.Process(), "net_connections", None) or psutil.Process().connections
    return [s.laddr.ip for s in sockets() if s.status == "LISTEN" and s.laddr.port == port]


def test_only_loopback_is_bound_and_other_sites_are_kept_out(serve):
    site = serve(lan_address="127.0.0.2")  # which counts only with `lan`
    assert listening(site.port) == ["127.0.0.1"]

    def get(path, host):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", site.port)) as connection:
            connection.request("GET", path, headers={"Host": host})
            response = connection.getresponse()
            return response.status, response.headers["X-Frame-Options"]

    assert get("/", "localhost:9000") == (200, "DENY")  # as through an SSH tunnel
    assert get("/", "rebound.example")[0] == get("/", "127.0.0.1.example")[0] == 403
    assert get("/?websocket=ws://other.example", "localhost")[0] == 302
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        with pytest.raises(InvalidStatus, match="403"):
            site.client(origin=origin)
    site.client(origin=f"http://127.0.0.1:{site.port}").widget("STOP")


def test_the_lan_option_prints_the_address_a_qr_code_and_a_pin(serve, capsys):
    pytest.importorskip("qrcode")
    site = serve(lan=True, lan_address="127.0.0.2")
    site.page.tick()
    assert listening(site.port) == ["127.0.0.2"]
    assert f"http://127.0.0.2:{site.port}" in site.printed
    assert site.printed.count("█") > 100
    assert site.page.access.pin in capsys.readouterr().out


@pytest.mark.parametrize(("make", "tunnels"), [(viser.ViserServer, 1), (Server, 0)])
def test_a_request_for_a_share_link_opens_a_tunnel_in_viser_but_not_here(make, tunnels):
    with mock.patch("viser._viser.ViserTunnel") as tunnel:  # so nothing leaves this machine
        tunnel.return_value.get_status.return_value = "failed"
        server = make("127.0.0.1", 0)
        try:
            client = Client(server.get_port())
            server.gui.add_button("Last").on_click(lambda _: server.gui.add_button("Done"))
            client.send("ShareUrlRequest")
            client.set(client.widget("Last"))
            client.widget("Done")
            client.socket.close()
            server._thread_executor.shutdown()  # which waits for the request to be handled
        finally:
            server.stop()
    assert tunnel.call_count == tunnels


def test_a_taken_port_gives_the_next_free_one():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = Server("127.0.0.1", port := taken.getsockname()[1])
        server.stop()
    assert port < server.get_port() < port + 20


def test_without_the_pin_only_stop_works_even_with_the_ids_of_the_controls(serve):
    site = serve()
    owner, stranger = site.client(), site.client()
    owner.guess(site.page.access.pin)
    owner.widget("Foot lift")
    stop = stranger.widget("STOP")
    assert set(stranger.widgets()) <= {None, "STOP", "PIN", "Unlock"}
    for uuid in owner.widgets().values():
        stranger.set(uuid)
        for _ in range(3):
            stranger.send("GuiButtonHoldMessage", uuid=uuid, frequency=10.0)
    stranger.set(stop)
    wait_for(lambda: site.link.send_velocity.called, meanwhile=site.page.tick)
    names = {(name, *arguments) for name, arguments, _ in site.link.mock_calls}
    assert names == {
        ("call", "stop"),
        ("send_velocity", "cmd_vel", 0.0, 0.0),
        ("send_text", "motion", "stand"),
    }
    assert site.page.access.pin not in str(stranger.heard)
    assert site.page.access.token not in str(stranger.heard)
    owner.set(owner.widget("March"))
    wait_for(
        lambda: mock.call("motion", "march") in site.link.send_text.mock_calls,
        meanwhile=owner.listen,
    )


def test_connecting_again_gives_no_more_guesses(serve):
    site = serve()
    for attempt in range(6):
        client = site.client()
        client.guess("wrong" if attempt < 5 else site.page.access.pin)
        client.hears("Wrong PIN" if attempt < 5 else "Too many")
        client.socket.close()
    assert "Enable" not in client.widgets()


def test_real_servos_lock_a_page_that_was_open(serve):
    site = serve()
    site.page.access.hear_bridge("emulated", time.monotonic() + 600)
    client = site.client()
    client.set(client.widget("Enable"))
    wait_for(lambda: site.page._actions.qsize())  # the click has arrived, but not yet run
    site.page.access.hear_bridge("real", time.monotonic())
    client.widget("PIN")
    assert not site.link.mock_calls


def test_nonsense_from_one_client_leaves_stop_working_for_another(serve):
    site = serve()
    odd, owner = site.client(), site.client()
    odd.widget("STOP")
    odd.send("ViewerCameraMessage", **{**CAMERA, "image_height": 0})
    owner.hears("Could not serve a browser")
    owner.set(owner.widget("STOP"))
    wait_for(lambda: mock.call("stop") in site.link.call.mock_calls, meanwhile=owner.listen)


def test_a_replay_has_no_controls(serve):
    client = serve(replay=True).client()
    client.hears("Height of the hips")
    assert not client.widgets()


def test_a_browser_that_reads_nothing_holds_nothing_up_and_piles_nothing_up(serve):
    site = serve(replay=True)
    client = site.client(max_queue=1)
    client.hears("Height of the hips")
    live, server = site.page.rig.live, site.page._server._websock_server
    buffers = server._broadcast_buffer, server._client_state_from_id[0].message_buffer
    sizes, trails = [], [marker(markers.LINE_STRIP, [(x, 0, 0)] * 3000) for x in range(2)]
    for frame in range(120):
        live.signals["position/l_knee"] = frame / 100
        site.page.rig.scene.markers.take([trails[frame % 2]])
        site.page.tick()
        sizes.append(sum(len(buffer.message_from_id) for buffer in buffers))
    assert sizes[-1] < sizes[10] + 20
    client.socket.close_socket()


@pytest.mark.parametrize("rig", ["cartpole", "arm", "biped"])
def test_each_body_is_drawn_where_yourdfpy_puts_its_link(serve, rig):
    config, page = load_config(rig), serve().page
    page.show(config, urdf := build_urdf(config))
    robot, peer = page.rig.scene.robot, yourdfpy.URDF.load(io.BytesIO(urdf.encode()))
    angles = np.random.default_rng(1).uniform(-1, 1, len(robot.values))
    robot.move(pose := dict(zip(robot.values, angles, strict=True)))
    peer.update_cfg(pose)
    for joint in peer.actuated_joints:
        drawn, name = np.eye(4), robot._frames[joint.name].name
        while name:
            node, name = page._server.scene.get_handle_by_name(name), name.rpartition("/")[0]
            drawn = viser.transforms.SE3(np.r_[node.wxyz, node.position]).as_matrix() @ drawn
        assert drawn == pytest.approx(peer.get_transform(joint.child), abs=1e-9)
        assert robot.locate(joint.child) == pytest.approx(drawn, abs=1e-9)


def marker(kind, points, action=0, frame="odom"):
    def xyz(x, y, z):
        return Fields(x=x, y=y, z=z)

    pose = Fields(position=xyz(0, 0, 0.5), orientation=Fields(w=0, x=0, y=0, z=0))
    looks = {"scale": xyz(0.1, 0.2, 0.3), "color": Fields(r=1, g=0.5, b=0), "pose": pose}
    where = {"header": Fields(frame_id=frame), "points": [xyz(*point) for point in points]}
    return Fields(ns="a/b", id=0, type=kind, action=action, **looks, **where)


def test_markers_are_drawn_where_rviz_would_and_bad_ones_are_not(serve):
    site = serve()
    scene, line = site.page.rig.scene, [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]

    def shown(*arguments, **options):
        scene.markers.take([marker(*arguments, **options)])
        scene.markers.draw()
        return [handle for handle in scene.markers._shown.values() if handle.visible]

    assert len(shown(markers.LINE_STRIP, line)[0].points) == 3
    assert [len(handle.points) for handle in shown(markers.LINE_LIST, line)] == [2]
    assert shown(markers.ARROW, line[:2])[0].head_radius == 0.1
    cubes = shown(markers.CUBE_LIST, line)[0]
    assert np.ptp(cubes.vertices, axis=0) == pytest.approx([0.1, 0.2, 0.3])
    on_foot = shown(markers.SPHERE, [], frame="lab/l_sole")[0]
    assert on_foot.position == pytest.approx([0, 0.03, 0.3])
    assert not shown(markers.LINE_STRIP, [(0, 0, 0), (np.nan, 0, 0)])
    assert shown(markers.POINTS, line)
    assert not shown(markers.POINTS, line, action=3)
    with pytest.raises(UserError, match="no URDF"):
        site.page.show(load_config("arm"), "<html>")
