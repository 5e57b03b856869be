import re

import pytest

from polestep.cli import main
from support import adapter


@pytest.fixture
def report(tmp_path, capsys, monkeypatch):
    """Run the command, and return the figures that it prints. It draws only when given -o."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        with monkeypatch.context() as patch:
            if "-o" not in arguments:
                adapter.skip_drawing(patch)
            assert main(["report", *map(str, arguments)]) == code
        out, err = capsys.readouterr()
        return err if code else dict(re.findall(r"^  (.+?)  +(.+)$", out, re.M), out=out)

    return run
