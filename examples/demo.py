"""Exports both kinds of archive through the command line, and runs each file in ONNX Runtime beside PyTorch."""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnxruntime
import torch
import torchvision


def export_and_compare(model: torch.nn.Module, folder: Path, *words: str) -> bool:
    command = ["tsonnx", "export", *words]
    print(f"$ {shlex.join(command)}", flush=True)
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    print(f"That took {time.perf_counter() - start:.1f} s, with starting the process and loading the archive.")
    session = onnxruntime.InferenceSession(folder / "resnet18.onnx")
    agrees = True
    for shape in (1, 3, 224, 224), (4, 3, 97, 160):
        image = torch.randn(shape)
        with torch.no_grad():
            expected = model(image)
        actual = torch.from_numpy(session.run(None, {"image": image.numpy()})[0])
        agrees &= torch.allclose(actual, expected, rtol=1e-3, atol=1e-4)
        print(f"image {list(shape)}: ONNX Runtime is within {(actual - expected).abs().max():.1e} of PyTorch")
    print()
    return agrees


def main() -> int:
    torch.manual_seed(0)
    model = torchvision.models.resnet18().eval()
    shapes = [dict.fromkeys([0, 2, 3], torch.export.Dim.AUTO)]
    program = torch.export.export(model, (torch.randn(2, 3, 224, 224),), dynamic_shapes=shapes)
    spec = "image:float32[batch,3,height,width]"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        torch.export.save(program, folder / "resnet18.pt2")
        torch.jit._script.script(model).save(folder / "resnet18.pt")  # the newest torch has no public name for it
        agree = [
            export_and_compare(model, folder, archive, "--input", spec) for archive in ("resnet18.pt2", "resnet18.pt")
        ]
    return 0 if all(agree) else 1


if __name__ == "__main__":
    sys.exit(main())
