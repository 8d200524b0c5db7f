#!/usr/bin/env bash
# A compiler launcher for a build that has tsonnx in its folder tsonnx/: takes tsonnx's objects from a finished build,
# which ccache cannot do since their paths differ. Arguments: that build, then COMPILER ... -o OUTPUT -c SOURCE.
set -euo pipefail
finished=$1 output=${*: -3:1}
shift
case $output in
  tsonnx/*.gch) touch "$output" ;;
  tsonnx/*) ln -sf "$(realpath -e "$finished/${output#tsonnx/}")" "$output" ;;
  *) exec "$@" ;;
esac
