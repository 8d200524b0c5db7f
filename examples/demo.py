"""Exports a scripted ResNet-18 through the command line, and runs the file in ONNX Runtime beside PyTorch."""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnxruntime
import torch
import torchvision

COMMAND = ["tsonnx", "export", "resnet18.pt", "--input", "image:float32[batch,3,height,width]"]


def main() -> int:
    torch.manual_seed(0)
    model = torchvision.models.resnet18().eval()
    with tempfile.TemporaryDirectory() as folder:
        torch.jit.script(model).save(Path(folder, "resnet18.pt"))
        print(f"$ {shlex.join(COMMAND)}", flush=True)
        start = time.perf_counter()
        subprocess.run(COMMAND, cwd=folder, check=True)
        print(f"That took {time.perf_counter() - start:.1f} s, with starting the process and loading the archive.\n")
        session = onnxruntime.InferenceSession(Path(folder, "resnet18.onnx"))

    agrees = True
    for shape in (1, 3, 224, 224), (4, 3, 97, 160):
        image = torch.randn(shape)
        with torch.no_grad():
            expected = model(image)
        actual = torch.from_numpy(session.run(None, {"image": image.numpy()})[0])
        agrees &= torch.allclose(actual, expected, rtol=1e-3, atol=1e-4)
        print(f"image {list(shape)}: ONNX Runtime is within {(actual - expected).abs().max():.1e} of PyTorch")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
