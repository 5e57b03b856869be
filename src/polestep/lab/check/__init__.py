"""Judge someone's equations of motion, and name the term that is wrong.

A check goes through these parts, in this order:

    machines/   what the check knows of the cart-pole, the arm and a URDF
    running/    run the user's file, in a process of its own
    reading/    find the equations in the file, and how to call them
    judging/    sample the equations, and decide whether they are right
    adapters/   suggest three lines of Python when the file cannot be read
    reporting/  print the verdict, and plot the energy
"""
