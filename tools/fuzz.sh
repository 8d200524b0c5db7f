#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer, under AddressSanitizer and UndefinedBehaviorSanitizer. Inputs that it has learnt
# from, and those that it fails on, stay in build/fuzz/corpus.
# usage: ./dev run tools/fuzz.sh [SECONDS [PARSER...]]     by default 450 for each of: input axes program index
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/tools/environments.sh"
seconds=${1:-450}
if [ $# -gt 1 ]; then shift; else set -- input axes program index; fi

# libFuzzer needs clang, which here takes its standard library from the GCC that built the dependencies.
clang=$cache/clang-22
create_once "$clang" install_conda_packages "$clang" 'clangxx 22.*' 'compiler-rt 22.*'
machine=x86_64-conda-linux-gnu
flags="--target=$machine --gcc-toolchain=$CMAKE_PREFIX_PATH --sysroot=$CMAKE_PREFIX_PATH/$machine/sysroot"
flags+=" -fclang-abi-compat=17 -w -gline-tables-only -DNDEBUG -DNDEBUG_SANITIZER"
flags+=" -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all"
cmake --log-level=ERROR -S "$root" -B "$root/build/fuzz" -G Ninja -DCMAKE_BUILD_TYPE=Fuzz \
  -DCMAKE_CXX_COMPILER="$clang/bin/clang++" -DCMAKE_CXX_FLAGS="$flags" -DTSONNX_BUILD_PYTHON=OFF
cmake --build "$root/build/fuzz" --parallel "$(nproc)" --target fuzzer

mkdir -p "$root/build/fuzz/corpus"
cd "$root/build/fuzz/corpus"
python -W ignore "$root/tests/fuzz/seeds.py"
export ASAN_OPTIONS=detect_container_overflow=0 # the dependencies are built without it
printf '%s\n' "$@" | xargs --max-procs "$(nproc)" -I{} env TSONNX_PARSER={} \
  ../tests/fuzz/fuzzer -max_total_time="$seconds" -timeout=10 -artifact_prefix={}- \
  -verbosity=0 -print_funcs=0 -print_final_stats=1 {}
