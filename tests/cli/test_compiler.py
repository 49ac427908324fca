"""The choice between Taichi and its fork. To test the fork itself, run any tests with TACHPHYS_COMPILER=quadrants."""

import sys

import pytest

from tachphys import InputError
from tachphys.device.compiler import compiler


@pytest.mark.parametrize("asked", ["", "Taichi "])
def test_taichi_is_the_default(asked, monkeypatch):
    monkeypatch.setenv("TACHPHYS_COMPILER", asked)
    assert compiler() == "taichi"


@pytest.mark.parametrize(("asked", "message"), [("warp", "taichi or quadrants"), ("quadrants", "not installed")])
def test_an_unknown_or_missing_compiler_is_refused(asked, message, monkeypatch):
    monkeypatch.setenv("TACHPHYS_COMPILER", asked)
    monkeypatch.setitem(sys.modules, "quadrants", None)
    with pytest.raises(InputError, match=message):
        compiler()
