"""A rig's controls on the browser page, as plain data. Nothing here serves or draws."""
