"""The key-value caches of transformers."""

import re
from collections.abc import Sequence
from typing import Any

_LEAF = re.compile(r".*?(?:\.(self|cross)_attention_cache)?\.layers_(\d+)\.(key|value)s")
_PARTS = {None: "", "self": ".decoder", "cross": ".encoder"}


def is_cache(value: Any) -> bool:
    return any(base.__module__ == "transformers.cache_utils" for base in type(value).__mro__)


def refresh(argument: Any) -> None:
    """An encoder-decoder cache notes whether it is empty as it is built. Here that follows the tensors it has now."""
    if is_cache(argument) and hasattr(argument, "is_updated"):
        cross = argument.cross_attention_cache
        argument.is_updated = {layer: bool(cross.get_seq_length(layer) > 0) for layer in range(len(cross))}


def conventional_names(root: str, defaults: Sequence[str], given: Sequence[str]) -> list[str]:
    """As ONNX Runtime's generation tools and Optimum expect: "present.0.key". A name that is given stays."""
    names = [*given, *[""] * (len(defaults) - len(given))]
    for i, default in enumerate(defaults):
        if not names[i] and (match := _LEAF.fullmatch(default)):
            names[i] = f"{root}.{match[2]}{_PARTS[match[1]]}.{match[3]}"
    return names
