"""The browser page. It knows viser, and reaches ROS only through a `Link`."""
