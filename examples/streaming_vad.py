"""Exports Silero VAD from its TorchScript archive, with its state, and streams audio through ONNX Runtime.

./dev run python examples/streaming_vad.py [FOLDER]
"""

import importlib.metadata
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from safetensors.numpy import load_file

import tsonnx

RATE = 16000
CHUNK = 512


def vowels(seconds: int) -> torch.Tensor:
    """Harmonics of a gliding pitch, shaped by three formants, and silent every other second."""
    time = torch.arange(seconds * RATE) / RATE
    pitch = 130 + 30 * torch.sin(5 * time)
    harmonics = torch.arange(1, 30)[:, None]
    formants = 550 + 200 * torch.sin(17 * time), 1500 + 500 * torch.cos(11 * time), 2600
    gains = torch.stack([1 / (1 + ((harmonics * pitch - formant) / 80) ** 2) for formant in formants]).sum(0)
    voice = (gains / harmonics * torch.sin(2 * torch.pi * harmonics * pitch.cumsum(0) / RATE)).sum(0)
    return 0.3 * voice * (time.long() % 2) * torch.sin(9 * time).abs()


def stream(path: Path, chunks: Iterable[torch.Tensor]) -> Iterator[float]:
    """The chance of speech in each chunk. Nothing here knows what the state is."""
    session = onnxruntime.InferenceSession(path)
    state = load_file(f"{path}.state.safetensors")
    for chunk in chunks:
        feeds = {"audio": chunk.numpy(), "rate": np.array(RATE), **state}
        speech, *following = session.run(["speech", *(f"next_{name}" for name in state)], feeds)
        state = dict(zip(state, following, strict=True))
        yield speech.item()


def main() -> None:
    path = Path(sys.argv[1] if len(sys.argv) > 1 else ".") / "silero_vad.onnx"
    archive = str(importlib.metadata.distribution("silero-vad").locate_file("silero_vad/data/silero_vad.jit"))
    chunks = vowels(4)[None].split(CHUNK, dim=1)
    tsonnx.export(
        archive,
        (chunks[0], RATE),
        path,
        input_names=["audio", "rate"],
        output_names=["speech"],
        dynamic_axes={"audio": {0: "batch"}},
        state=True,
    )

    model = torch.jit._serialization.load(archive)  # type: ignore[no-untyped-call]
    expected = np.array([model(chunk, RATE).item() for chunk in chunks])
    actual = np.array(list(stream(path, chunks)))
    print("".join("#" if speech > 0.5 else "." for speech in actual))
    print(f"{path.name}: {len(chunks)} chunks are within {abs(actual - expected).max():.1e} of PyTorch")


if __name__ == "__main__":
    main()
