"""Runs the examples that stream or generate, and reads the figures that they print."""

import re
import runpy
import sys
from pathlib import Path

import onnx
import pytest

from support import names

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(capsys, monkeypatch):
    def run(name):
        monkeypatch.setattr(sys, "argv", [name])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    yield run
    for file in Path().glob("*.onnx"):  # hundreds of megabytes
        file.unlink()


def distance(printed):
    return float(re.search(r"within (\S+) of PyTorch", printed)[1])


def test_streaming_vad(example):
    printed = example("streaming_vad.py")
    assert "125 chunks" in printed and distance(printed) < 1e-3
    assert re.match(r"\.+#+\.+#+\n", printed)  # it hears both seconds of voice


def test_generate(example):
    printed = example("generate.py")
    assert "48 of 48 tokens" in printed and distance(printed) < 5e-3


def test_transcribe(example):
    printed = example("transcribe.py")
    assert "12 of 12 tokens" in printed and distance(printed) < 5e-3
    graph = onnx.load("whisper_decoder.onnx").graph
    assert {"past_key_values.0.decoder.key", "past_key_values.3.encoder.value"} <= set(names(graph.input))
    assert {"present.0.decoder.key", "present.3.encoder.value"} <= set(names(graph.output))
