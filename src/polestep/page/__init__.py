"""The browser page. It imports no ROS: a `Feed` brings messages, and a `Link` takes commands.

Start with `page.py`, which joins the parts:

- `server`, `guards`, `connection` and `scene_relay` serve the page's files and its sockets.
- `visitor` and `access` decide what each open tab may do.
- `shown_rig` carries out the controls. `status`, `refusals` and `history` are what it shows.
- `viewer`, `scene`, `urdf_model` and `markers` draw the 3-D view, with viser.
- `static/` is what runs in the browser.
"""
