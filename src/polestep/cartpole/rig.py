"""The cart-pole's rig: what the shared commands need to start, show and judge it."""

from polestep.cartpole import figures, panel
from polestep.cartpole.controller import CartPoleController
from polestep.cartpole.settings import CartPoleSimSettings, LqrSettings
from polestep.cartpole.target import CartTarget
from polestep.rig.definition import PageLayout, Rig, Topic
from polestep.settings.shipped_files import shipped
from polestep.simulation.stops import SimulatorWithStops

RIG = Rig(
    name="cartpole",
    title="Cart-pole",
    nodes={"cartpole_sim": CartPoleSimSettings, "cartpole_lqr": LqrSettings},
    plant="cartpole_sim",
    controller="cartpole_lqr",
    make_simulator=SimulatorWithStops,
    make_controller=CartPoleController,
    make_target=CartTarget,
    urdf=shipped("urdf/cartpole.urdf.xacro"),
    defaults=shipped("config/cartpole.yaml"),
    scenarios=shipped("config/cartpole-scenarios.yaml"),
    rviz=shipped("config/cartpole.rviz"),
    topics={"cart_target": Topic("std_msgs/msg/Float64", figures.read_cart_target)},
    figures=figures.summary,
    page=PageLayout(
        panel=panel.panel,
        sends=("disturbance", "cart_target"),
        charts={
            "Pole angle (°)": {"pole": "position/pole"},
            "Cart position (m)": {"cart": "position/cart"},
            "Force (N)": {"force": "effort/cart"},
        },
        view=(0.16, -1, 0.2),
        swept_joints=("pole",),
        hidden_links=("board",),  # it is there only so that a click in RViz hits something
    ),
)
