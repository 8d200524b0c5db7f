#!/usr/bin/env bash
# Builds a wheel, installs it in a plain venv beside torch from PyPI, and tests it there. Run it outside ./dev run.
# usage: tools/try_wheels.sh [--python 3.N] [TORCH...]     by default Python 3.11, and every supported torch
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/tools/environments.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python=3.11
if [ "${1:-}" = --python ]; then python=$2 && shift 2; fi
mapfile -t versions <"$root/tools/wheel/torch_versions.txt"
[ $# -eq 0 ] || versions=("$@")

try_version() (
  echo "-- torch $1, Python $python (at $SECONDS s)"
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  "$root/dev" wheel "$1" --python "$python" --into . >build.log 2>&1 || { cat build.log && exit 1; }

  # The system's own Python also shows that the wheel needs none of conda's libraries.
  "python$python" -m venv venv 2>/dev/null || "$cache/wheel-python-$python/bin/python" -m venv --clear venv
  export PATH=$PWD/venv/bin:$PATH ORT_DISABLE_TELEMETRY=1
  pip install --quiet "torch==$1.*" -r "$root/tools/packages/test-requirements.txt"
  pip freeze >before.txt
  # This holds only what is committed. It must find the venv's torch by itself, and ccache has all that it compiles.
  pip install --quiet "git+file://$root"
  python -c 'import tsonnx'
  pip uninstall --quiet --yes tsonnx
  pip install --quiet tsonnx-*.whl
  pip freeze --exclude tsonnx | diff before.txt -

  pytest=(env OMP_NUM_THREADS=1 python -m pytest -p no:cacheprovider --numprocesses "$(nproc)")
  # The environment of ./dev has other versions of the libraries that the wheel keeps private.
  TSONNX_OTHER_LIBRARIES=$("$root/dev" run printenv CMAKE_PREFIX_PATH)
  export TSONNX_OTHER_LIBRARIES
  "${pytest[@]}" "$root/tools/packages/test_wheel.py"
  export PYTHONPATH=$root/tests/restore_torch_jit
  # One test compiles against ONNX Runtime's headers, which its wheel lacks.
  "${pytest[@]}" -k 'not loads_a_library' "$root"/tests/python/test_{archives,custom_operators,docs,guards,hooks,leaving_alone}.py \
    "$root"/tests/python/test_{pins,programs,recorded_numbers,recording,torch_versions,verify}.py
  "${pytest[@]}" "$root/tests/conformance" -k 'every_case_passes and (eager or modern or core)'
)

for version in "${versions[@]}"; do
  try_version "$version"
  rm -rf "${scratch:?}/$version"
done
echo "-- all passed (at $SECONDS s)"
