"""Whatever happens while a model is replaced, the graph there loads, with its own weights."""

import itertools
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest
import torch
from torch import nn

import tsonnx
from support import run

X = torch.ones(1, 32)


def numbered(number):
    """Its bias is stored in the graph, and its weight in the data file."""
    model = nn.Linear(32, 32)
    model.weight.data.fill_(number / 32)
    model.bias.data.fill_(number * 100)
    return torch.jit.script(model)


def number_of_model():
    in_graph, in_data = divmod(round(run(onnx.load("out/m.onnx"), input=X)[0][0, 0].item()), 100)
    assert in_graph == in_data
    return in_graph


def files():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


@pytest.fixture(scope="module")
def faulty_calls(tmp_path_factory):
    library, source = tmp_path_factory.mktemp("faults") / "faulty.so", Path(__file__).with_name("faulty_calls.c")
    subprocess.run([os.environ.get("CXX", "c++"), "-x", "c", "-shared", "-fPIC", source, "-o", library], check=True)
    return str(library)


@pytest.mark.parametrize("kills", [False, True])
@pytest.mark.parametrize(("old_pair", "new_pair"), [(True, True), (True, False), (False, True)])
def test_a_fault_at_each_step(cli, faulty_calls, old_pair, new_pair, kills):
    os.mkdir("out")
    numbered(2).save("new.pt")
    words = ["export", "new.pt", "-i", "1x32", "-o", "out/m.onnx", *["--external-data"] * new_pair]
    for step in itertools.count():
        tsonnx.export(numbered(1), X, "out/m.onnx", external_data=old_pair)
        assert not any("tsonnx" in name for name in files())
        os.chmod("out/m.onnx", 0o600)
        before = files()
        faults = {"LD_PRELOAD": faulty_calls, "FAULT_AT": str(step)} | ({"FAULT_KILLS": "1"} if kills else {})
        status = cli(*words, env=os.environ | faults).returncode
        if status == 0 and step > 0:
            break
        assert number_of_model() in (1, 2)
        if kills:
            assert status == -signal.SIGKILL
            new = [path for path in Path("out").iterdir() if path.read_bytes() not in before.values()]
            assert all(path.stat().st_mode & 0o077 == 0 for path in new)
        elif status != 0:  # a copy can stand in for the first link
            assert status == 1 and files() == before
    assert step > 1 and number_of_model() == 2
    assert sorted(files()) == ["m.onnx", "m.onnx.data"][: 1 + new_pair]


def test_racing_exports_leave_one_model():
    os.mkdir("out")
    models = [numbered(number) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for _ in range(50):
            list(pool.map(lambda i: tsonnx.export(models[i], X, "out/m.onnx", external_data=i > 0), range(4)))
            assert sorted(files()) == ["m.onnx", "m.onnx.data"][: 1 + (number_of_model() > 0)]
