"""The fields of a wheel that depend on the torch that it is for, as scikit-build-core asks for them."""

import os
import re
from pathlib import Path


def dynamic_metadata(field: str, settings: object = None) -> str | list[str]:
    torch = os.environ["TSONNX_TORCH_MINOR"]
    (version,) = re.findall(r"project\(tsonnx VERSION ([0-9.]+)", Path("CMakeLists.txt").read_text())
    return f"{version}+torch{torch}" if field == "version" else [f"torch=={torch}.*"]
