#!/usr/bin/env bash
# Uses the C++ package of a source build, each way from an empty folder. Run it through ./dev run. Name routes to try only those.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

configure() { cmake -G Ninja --log-level=ERROR -B build "$@" >/dev/null; }

try_archive() {
  cmake --build "$root/build" --target tsonnx tsonnx_cli
  cpack --config "$root/build/CPackConfig.cmake" -B packages
  mkdir unpacked
  tar -xf packages/tsonnx-*.tar.gz --strip-components=1 -C unpacked
  rm -r packages
  unpacked/bin/tsonnx --version
  "$root/tools/packages/list_symbols.sh" unpacked/lib*/libtsonnx.so >symbols.txt
  diff "$root/tools/packages/exported_symbols.txt" symbols.txt
  configure -S "$root/examples/cpp" -DCMAKE_PREFIX_PATH="$PWD/unpacked"
  cmake --build build
  build/train_and_export
}

try_subdirectory() {
  configure -S "$root/tools/packages/parent" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$root/tools/packages/reuse_object.sh;$root/build"
  cmake --build build -- --quiet
  build/parent
  cmake --install build --prefix installed
  diff <(echo installed/bin/parent) <(find installed ! -type d)
}

[ $# -gt 0 ] || set -- archive subdirectory
for route; do
  echo "-- $route (at $SECONDS s)"
  mkdir "$scratch/$route"
  cd "$scratch/$route"
  "try_$route"
done
echo "-- all passed (at $SECONDS s)"
