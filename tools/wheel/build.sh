#!/usr/bin/env bash
# Builds a wheel, for ./dev wheel and for pip. Everything that it needs goes in the cache directory.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/tools/environments.sh"

mapfile -t supported <"$root/tools/wheel/torch_versions.txt"
torch= python=3.11 into=$root/dist torch_folder=
while [ $# -gt 0 ]; do
  case $1 in
    --python) python=${2:?--python needs a version, such as 3.14} && shift ;;
    --into) into=$(realpath -m "${2:?--into needs a folder}") && shift ;;
    --torch-folder) torch_folder=$(realpath -e "${2:?--torch-folder needs a folder}") && shift ;;
    [0-9]*) [ -z "$torch" ] || fail "name one version of torch at a time" && torch=$(cut -d. -f1,2 <<<"$1") ;;
    *) fail "unknown argument '$1'; see ./dev help" ;;
  esac
  shift
done
torch=${torch:-${supported[-1]}}
[[ " ${supported[*]} " == *" $torch "* ]] || fail "torch $torch is not supported; these are: ${supported[*]}"
[[ $python =~ ^3\.(1[1-9]|[2-9][0-9])$ ]] || fail "--python takes a version from 3.11 on, such as 3.14, not '$python'"

mkdir -p "$root/build-wheel"
toolchain=$(prefix_for "$root/tools/wheel/toolchain.yml")
mapfile -t specs < <(specs_in "$root/tools/wheel/toolchain.yml")
create_once "$toolchain" install_conda_packages "$toolchain" "${specs[@]}"

interpreter=$cache/wheel-python-$python
install_interpreter() {
  # From 3.13 on, the build's name tells it from the free-threaded one.
  local build=cp${python/./}
  [ "${python#3.}" -ge 13 ] || build=cpython
  install_conda_packages "$interpreter" "python $python.* *_$build" pip
  pip_with "$interpreter" 'scikit-build-core>=0.11,<2' 'auditwheel>=6.4'
}
create_once "$interpreter" install_interpreter

# The build needs the C++ files in the packages of ONNX and torch, and nothing that they depend on.
fetch() { create_once "$cache/$1-$2" pip_with "$interpreter" --no-deps --no-compile --target "$cache/$1-$2" "$1==$2.*"; }
onnx=$(sed -n 's/^  - libonnx=//p' "$root/environment.yml")
fetch onnx "$onnx"
if [ -z "$torch_folder" ]; then
  fetch torch "$torch"
  torch_folder=$cache/torch-$torch/torch
fi

# Always from nothing, since file times cannot tell one torch from another. ccache makes up for it.
cd "$root"
exec 9>build-wheel/lock
flock 9
find build-wheel -mindepth 1 -maxdepth 1 ! -name lock -exec rm -rf {} +
unset PYTHONPATH CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_ARGS
export PATH=$toolchain/bin:$PATH CXX=$toolchain/bin/x86_64-conda-linux-gnu-c++ CMAKE_PREFIX_PATH=$toolchain
export TSONNX_TORCH_MINOR=$torch TSONNX_TORCH_DIR=$torch_folder TSONNX_ONNX_SOURCES=$cache/onnx-$onnx
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
"$interpreter/bin/python" -I -c 'from scikit_build_core.build import build_wheel; build_wheel("build-wheel/untagged")'
"$interpreter/bin/python" -I -m auditwheel repair --only-plat --exclude 'libtorch*' --exclude 'libc10*' \
  --plat manylinux_2_35_x86_64 --wheel-dir "$into" build-wheel/untagged/*.whl
