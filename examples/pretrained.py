"""Exports two pretrained models from Hugging Face, and checks them at sizes other than the example's.

./dev run python examples/pretrained.py [FOLDER]
"""

import sys
from pathlib import Path

import timm
import torch
import transformers

import tsonnx


def export_resnet(path: Path) -> tsonnx.ExportResult:
    return tsonnx.export(
        timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True),
        torch.randn(2, 3, 128, 128),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch", 2: "height", 3: "width"}},
        verify=True,
    )


def export_sentence_encoder(path: Path) -> tsonnx.ExportResult:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    sentences = ["The file is right for every input.", "Or the export is refused."]
    tokens = transformers.AutoTokenizer.from_pretrained(name)(sentences, padding=True, return_tensors="pt")
    return tsonnx.export(
        transformers.AutoModel.from_pretrained(name),
        (),
        path,
        kwargs=tokens,
        dynamic_axes={key: {0: "batch", 1: "length"} for key in tokens},
        verify=True,
    )


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    for name, export in ("resnet18.onnx", export_resnet), ("minilm.onnx", export_sentence_encoder):
        for output, error in export(folder / name).max_errors.items():
            print(f"{name}: {output} is within {error:.1e} of PyTorch")


if __name__ == "__main__":
    main()
