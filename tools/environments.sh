# For ./dev and the wheel's build to source: conda environments in the user's cache directory.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tsonnx

fail() {
  echo "tsonnx: $*" >&2
  exit 1
}

# The folder of the environment that a file describes. It changes with the file.
prefix_for() { echo "$cache/env-$(sha256sum <"$1" | cut -c1-12)"; }

# The tools disagree on name=1.2=build, and agree on "name 1.2.* build".
specs_in() { sed -nE 's/=(.*)=/ \1.* /; s/^  - //p' "$1"; }

# install_conda_packages PREFIX SPEC...
install_conda_packages() {
  local tool prefix=$1 python=${TSONNX_BOOTSTRAP_PYTHON:-python3}
  shift
  # Where these tools are shell functions, only the two variables lead to them.
  for tool in micromamba mamba "${MAMBA_EXE:-}" conda "${CONDA_EXE:-}"; do
    if command -v "$tool" >/dev/null; then
      # pip's build isolation would hide conda's own packages from it.
      env -u PYTHONPATH "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
      return
    fi
  done
  "$python" -m pip install --quiet --upgrade --only-binary=:all: --target "$prefix.rattler" 'py-rattler>=0.20,<1' ||
    fail "install micromamba, mamba or conda (or python3 with pip), then run this again"
  PYTHONPATH=$prefix.rattler "$python" "$(dirname "${BASH_SOURCE[0]}")/create_environment.py" "$prefix" "$@"
  rm -rf "$prefix.rattler"
}

# pip_with PREFIX ARGUMENT... The user's index applies, but not the rules for their own environments.
pip_with() {
  PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 PIP_CONSTRAINT=/dev/null \
    "$1/bin/python" -I -m pip install --quiet --root-user-action=ignore --no-warn-script-location "${@:2}"
}

# create_once FOLDER COMMAND... An environment cannot be moved into place, so a marker says that it is not whole yet.
create_once() (
  folder=$1
  [ "$(uname -sm)" = "Linux x86_64" ] || fail "this needs Linux on x86-64"
  mkdir -p "$cache"
  exec 9>"$folder.lock"
  flock 9
  if [ -d "$folder" ] && [ ! -e "$folder.partial" ]; then return; fi
  echo "tsonnx: creating $folder; this happens once, and may take a few minutes"
  touch "$folder.partial"
  rm -rf "$folder"
  "${@:2}"
  rm "$folder.partial"
) >&2
