#!/usr/bin/env bash
# Runs a fixed part of the tests on the oldest and the newest ONNX Runtime; ./dev test uses versions in between. Run it
# through ./dev run, after ./dev test. Name versions to try those instead: tools/try_runtimes.sh 1.27.0
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$root"

# The tools of older runtimes import coloredlogs. Their other dependencies are in the environment.
install() {
  python -m pip install --quiet --root-user-action=ignore --no-deps --target "$scratch/$1" "$2" coloredlogs humanfriendly
}

try_version() (
  if [ "$1" = newest ]; then install "$1" onnxruntime; else install "$1" "onnxruntime==$1"; fi
  libraries=("$scratch/$1"/onnxruntime/capi/libonnxruntime.so*)
  echo "-- ${libraries[0]##*/} (at $SECONDS s)"
  export PYTHONPATH=$scratch/$1:$PYTHONPATH TSONNX_ONNXRUNTIME=${libraries[0]}
  if [[ $1 == 1.22.* ]]; then export TSONNX_NEWEST_OPSET=22; fi
  ctest --test-dir build --exclude-regex core_tests --parallel "$(nproc)" --output-on-failure
  python -m pytest tests/python/test_{operator_table,quantized,runtime_kernels,runtime_optimiser,runtime_versions,torchvision}.py
  python -m pytest tests/conformance -k 'not more_models and not operators and not modern and not archive'
)

[ $# -gt 0 ] || set -- 1.22.0 newest
for version; do try_version "$version"; done

# The release just before the range is refused by name.
install too-old 'onnxruntime==1.21.*'
libraries=("$scratch"/too-old/onnxruntime/capi/libonnxruntime.so*)
TSONNX_TOO_OLD_RUNTIME=${libraries[0]} python -m pytest tests/python/test_runtime_versions.py -k too_old
echo "-- all passed (at $SECONDS s)"
