"""`python -m tsonnx --cmake-dir` prints the folder for CMake's tsonnx_DIR."""

import argparse
from pathlib import Path

parser = argparse.ArgumentParser(prog="python -m tsonnx", description="To export a model, run the `tsonnx` command.")
parser.add_argument("--cmake-dir", action="store_true", required=True, help="print the folder for CMake's tsonnx_DIR")
parser.parse_args()
folder = Path(__file__).with_name("cmake")
if not folder.is_dir():
    parser.exit(1, "error: only an installed wheel holds the C++ package; build one with ./dev wheel\n")
print(folder)
