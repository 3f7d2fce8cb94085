"""What the command prints, wherever that goes."""

import io
import sys

import pytest

import partwise
from partwise.cli import main
from support.photos import scene

NAME = "kaczka-krzyżówka.jpg"


@pytest.mark.parametrize(
    ("chosen", "expected"), [("", NAME.encode()), ("cp1252", "kaczka-krzy\\u017cówka.jpg".encode("cp1252"))]
)
def test_output_redirected_on_windows_takes_any_name(chosen, expected, toy_folder, tmp_path, monkeypatch):
    scene().save(tmp_path / NAME)
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252"))
    assert main(["explain", str(tmp_path / NAME), "--model", str(toy_folder)]) == 0
    sys.stdout.flush()
    assert expected in file.getvalue()


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"partwise {partwise.__version__}\n")
