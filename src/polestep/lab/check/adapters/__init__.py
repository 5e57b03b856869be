"""Write an adapter: three lines of Python that tell the check how to read a file."""
