"""Decide whether equations of motion are right.

`sampling.py` calls them at seeded states. The samples then go to one of two checkers:

    known_plant/     compares them with one plant whose parameters are known
    own_constants/   fits the parameters, for a file that has masses and lengths of its own
"""
