"""Run Python that a user has written: a controller, a rig or a file of equations.

loading        executes a file, and `imports` gives it the modules beside it
controller     calls a user's controller, with the `arguments` that it names
error_locator  finds the user's file and line for any failure
watchdog       notices code that runs for too long
process        runs a job in another process, and `guard` watches that process from inside
"""
