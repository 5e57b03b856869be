"""`polestep score`: mark controller files in a set of scenarios.

Three kinds of process take part, so that a student's code cannot change its own mark.

1. The command reads the `scenarios`, hands files to the `pool`, and writes the `output`.
2. A marking process simulates the plant, keeps the time and gives the verdict (`marking`). It
   reaches the student's code through a `remote_controller`.
3. A `student_process` executes one file. It is sent states, and answers with efforts.
"""
