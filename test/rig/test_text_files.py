"""Users' files in every likely encoding, and saving that loses nothing."""

import os
import stat
import subprocess
import sys

import pytest

from polestep.settings.errors import UserError
from polestep.settings.saving import save, saving
from polestep.settings.text_file import open_text, read_text
from support import adapter

WESTERN = ["30° off", "coudé", "Größe geändert", "it’s “fine” – ±2 µm", "/home/renée/kg·m²"]
JAPANESE = ["左ひざ", "サーボ交換", "ホーンを付け直した。", "首　上下"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
SAVED = [(text, encoding) for text in WESTERN for encoding in ("cp1252", *UNICODE)]
SAVED += [(text, encoding) for text in JAPANESE for encoding in ("cp932", *UNICODE)]


def test_a_short_file_reads_as_it_was_typed(tmp_path):
    for text, encoding in SAVED:
        (tmp_path / "file").write_bytes(f"# {text}\nid: 3\n".encode(encoding))
        assert read_text(tmp_path / "file", 100) == f"# {text}\nid: 3\n", encoding


@pytest.mark.parametrize(("name", "encoding"), [("肘", "Shift_JIS"), ("łokieć", "ISO-8859-2")])
def test_an_xml_file_has_the_encoding_that_it_declares(tmp_path, name, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?><joint name="{name}"/>'
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file", 100) == text


@pytest.mark.parametrize("encoding", ["cp932", "utf-16-be", *UNICODE])
def test_a_large_file_reads_the_same_wherever_its_head_ends(tmp_path, encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    for shift in range(3):
        lines = ["x" * shift + "左ひざ\r\n", *["サーボ交換\n"] * 30_000]
        (tmp_path / "file").write_bytes("".join([mark, *lines]).encode(encoding))
        with open_text(tmp_path / "file") as file:
            assert list(file) == lines


def cart_parameters(tmp_path, *lines):
    text = "\n".join(["/**:", "  ros__parameters:", *lines])
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    return adapter.parameters("cartpole", tmp_path / "mine.yaml")["cartpole_sim"]


def test_full_width_spaces_between_the_values_are_spaces(tmp_path):
    values = cart_parameters(
        tmp_path,
        "    rate:　100　# 毎秒：１００",
        "　　# 初期値",
        "    initial_state: [　0.1,　0.2,　 0, 0　]　",
    )
    assert (values["rate"], values["initial_state"]) == (100, [0.1, 0.2, 0, 0])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("　　rate: 100", "full-width space"),
        ("  　rate: 100", "full-width space"),
        ("    rate：100", "： is a full-width character"),
        ("    initial_state: [0，0，0，0]", "， is a full-width character"),
        ("    rate: 100 ＃ 毎秒", "＃ is a full-width character"),
    ],
)
def test_a_full_width_character_that_leaves_a_doubt_is_named(tmp_path, line, cause):
    with pytest.raises(UserError, match=f"mine.yaml:3: .*{cause}"):
        cart_parameters(tmp_path, line)


def test_a_failed_write_names_the_path_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "work.yaml"
    path.write_text("old")
    code = (
        "import pathlib, resource, sys; from polestep.settings.saving import save; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); "
        "save(pathlib.Path(sys.argv[1]), 'new' * 100)"
    )
    command = [sys.executable, "-Bc", code, path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert f"Could not write {path}" in result.stderr and "Free some space" in result.stderr
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_an_interrupted_write_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), saving(tmp_path / "plot.png") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_saving_keeps_a_link_a_mode_and_a_pipe(tmp_path):
    file, link, pipe = tmp_path / "file", tmp_path / "link", tmp_path / "pipe"
    file.touch(0o600)
    link.symlink_to(file)
    save(link, "肘")
    assert link.is_symlink() and file.read_bytes() == "肘".encode()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(pipe, b"rows")
        assert reader.read() == b"rows" and pipe.is_fifo()
