"""Runs the suites beside this file, each case in a process of its own, against PyTorch in ONNX Runtime."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from refusals import expected_refusals, regressions

HERE = Path(__file__).parent
MODELS = "resnet18_|bert_|gpt2_|llama|unet_scripted|transformer_scripted|greedy|lstm_|speech|fasterrcnn"
# ONNX Runtime 1.22 loads no file of opset 23.
DOWNSTREAM = ("^(?!opset23:).*" if os.environ.get("TSONNX_NEWEST_OPSET") == "22" else "") + "(bert|gpt2|llama)"
OPERATOR_SLICE = ":(.{5})+$"  # a fixed fifth: the names whose length is a multiple of five


def outcomes_of(suite: str, pattern: str, folder: Path, *flags: str) -> dict[str, list[str]]:
    results = folder / "results.json"
    subprocess.run(
        [sys.executable, HERE / "run.py", HERE / suite, "-k", pattern, "--json", results, *flags], check=False
    )
    outcomes = json.loads(results.read_text())
    assert outcomes
    return outcomes


@pytest.mark.parametrize(
    ("suite", "pattern"),
    [
        ("core.py", ""),
        ("defaults.py", ""),
        ("eager.py", ""),
        ("modern.py", ""),
        ("reported.py", ""),
        ("state.py", ""),
        ("wanted.py", ""),
        ("downstream.py", DOWNSTREAM),
        ("models.py", MODELS),
        ("more_models.py", ""),
        ("recent.py", ""),
    ],
)
def test_every_case_passes(suite, pattern, tmp_path):
    assert {name: result for name, result in outcomes_of(suite, pattern, tmp_path).items() if result[0] != "pass"} == {}


@pytest.mark.parametrize(
    ("suite", "pattern"), [("core.py", ""), ("reported.py", ""), ("models.py", "(bert|llama).*traced")]
)
def test_every_case_that_torch_export_can_save_passes_as_an_archive(suite, pattern, tmp_path):
    outcomes = {
        name: result for name, result in outcomes_of(suite, pattern, tmp_path, "--pt2").items() if result[0] != "unfit"
    }
    assert outcomes and {name: result for name, result in outcomes.items() if result[0] != "pass"} == {}


@pytest.mark.parametrize(
    ("suite", "pattern", "least"),
    [("core.py", "", 55), ("reported.py", "", 33), ("models.py", "(bert|llama).*traced", 2)],
)
def test_openvino_is_right_or_the_export_is_refused(suite, pattern, least, tmp_path):
    outcomes = outcomes_of(suite, pattern, tmp_path, "--target", "openvino", "--runtime", "openvino")
    assert {name: result for name, result in outcomes.items() if result[0] not in ("pass", "refused")} == {}
    assert sum(outcome == "pass" for outcome, _ in outcomes.values()) >= least


@pytest.mark.parametrize("suite", ["core.py", "reported.py"])
def test_standard_files_fail_in_the_reference_evaluator_only_by_its_own_faults(suite, tmp_path):
    lines = (HERE / "reference_faults.txt").read_text().splitlines()
    faults = {line.split()[1] for line in lines if line.startswith(f"{suite} ")}
    outcomes = outcomes_of(suite, "", tmp_path, "--target", "standard", "--runtime", "reference")
    assert {name for name, (outcome, _) in outcomes.items() if outcome != "pass"} == faults


def test_operators_pass_or_are_expected_refusals(tmp_path):
    outcomes, expected = outcomes_of("operators.py", OPERATOR_SLICE, tmp_path), expected_refusals()
    assert regressions(outcomes, expected) == {}
    now_passing = [name for name, (outcome, _) in outcomes.items() if outcome == "pass" and name in expected]
    assert now_passing == [], "take these off expected_refusals.txt"
