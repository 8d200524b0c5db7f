#!/usr/bin/env bash
# Prints the names that a shared library exports, one line for each overload. After a change to the public API:
#   tools/packages/list_symbols.sh build/lib/api/libtsonnx.so >tools/packages/exported_symbols.txt
set -euo pipefail
nm --dynamic --defined-only --demangle "$1" | cut -d' ' -f3- | sed -E 's/\[abi:[^]]*\]//; s/\(.*//' | LC_ALL=C sort
