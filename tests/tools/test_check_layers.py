import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[2] / "tools" / "check_layers.py"


def check(root, path, header):
    (root / "lib/serialize").mkdir(parents=True)
    (root / "lib/serialize/protos.h").write_text("#include <onnx/onnx_pb.h>\n")
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(f"#include <vector>\n#include {header}\n")
    return subprocess.run([sys.executable, TOOL, root], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("path", "header", "reason"),
    [
        ("lib/verify/a.cc", '"lib/api/convert.h"', "a.cc:2: cannot include lib/api/convert.h: lib/api is not below"),
        ("passes/common/a.cc", '"passes/pipeline.h"', "passes is not below passes/common"),
        ("symbolics/nn/a.cc", '"symbolics/math/a.h"', "symbolics/math is not below symbolics/nn"),
        ("symbolics/nn/a.cc", "<ATen/ATen.h>", "may not see libtorch"),
        ("lib/lowering/a.cc", "<tsonnx/export.h>", "include is not below"),
        ("lib/driver/a.cc", "<onnx/onnx_pb.h>", "may not see protobuf"),
        ("passes/common/a.cc", '"lib/serialize/protos.h"', "may not see protobuf"),
        ("lib/verify/a.cc", '"lib/torchscript/walker.h"', "only as a Program"),
        ("lib/ir/a.cc", '"../api/convert.h"', "in no layer"),
        ("lib/new/a.cc", "<string>", "its folder is in no layer"),
        ("tests/passes/optimize/a_test.cc", "<torch/script.h>", "may not see libtorch"),
    ],
)
def test_a_wrong_include_fails(tmp_path, path, header, reason):
    result = check(tmp_path, path, header)
    assert result.returncode == 1
    assert reason in result.stdout


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("lib/api/a.cc", '"lib/verify/verify.h"'),
        ("lib/lowering/control/a.cc", '"lib/lowering/ops.h"'),
        ("lib/aten/a.h", "<ATen/ATen.h>"),
        ("tests/passes/optimize/a_test.cc", '"tests/harness/graph_fixture.h"'),
    ],
)
def test_an_include_from_below_passes(tmp_path, path, header):
    assert check(tmp_path, path, header).returncode == 0
