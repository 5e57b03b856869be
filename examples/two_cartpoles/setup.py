"""Packaging for colcon."""

from glob import glob

from setuptools import setup

setup(
    name="two_cartpoles",
    version="0.1.0",
    packages=["two_cartpoles"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/two_cartpoles"]),
        ("share/two_cartpoles", ["package.xml"]),
        ("share/two_cartpoles/config", glob("config/*.*")),
        ("share/two_cartpoles/launch", glob("launch/*.*")),
    ],
    entry_points={"console_scripts": ["my_controller = two_cartpoles.my_controller:main"]},
)
