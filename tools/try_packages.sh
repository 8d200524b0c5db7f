#!/usr/bin/env bash
# Uses tsonnx as it is shipped, from an empty folder: the CPack archive, and a wheel built from the git repository.
# Run it through ./dev run, after ./dev test has built everything. The wheel holds what is committed.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${1:-$root/build}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

cpack --config "$build/CPackConfig.cmake" -B packages
mkdir unpacked
tar -xf packages/tsonnx-*.tar.gz --strip-components=1 -C unpacked
unpacked/bin/tsonnx --version
cmake -S "$root/examples/cpp" -B example -G Ninja -DCMAKE_PREFIX_PATH="$scratch/unpacked" --log-level=ERROR
cmake --build example
example/train_and_export

python -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir wheels "git+file://$root"
python -m venv --system-site-packages --without-pip venv
venv/bin/python -m pip install --quiet --no-deps wheels/tsonnx-*.whl
venv/bin/python -c "
import torch, tsonnx
tsonnx.export(torch.nn.Linear(3, 2), torch.ones(1, 3), 'eager.onnx', verify=True)
torch.jit.trace(torch.nn.Linear(3, 2), torch.ones(1, 3)).save('model.pt')"
venv/bin/tsonnx export model.pt --verify
