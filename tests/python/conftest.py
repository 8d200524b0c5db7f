import subprocess

import pytest
import torch


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture
def cli():
    def run(*words, **options):
        return subprocess.run(["tsonnx", *words], capture_output=True, text=True, check=False, **options)

    return run
