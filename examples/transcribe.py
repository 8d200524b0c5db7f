"""Exports Whisper as an encoder and one decoder, which serves the first step and all later ones.

./dev run python examples/transcribe.py [FOLDER]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers

import tsonnx

NAME = "openai/whisper-tiny"
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
RATE = 16000
MOST_STEPS = 12


def export(model: transformers.PreTrainedModel, features: torch.Tensor, encoder: Path, decoder: Path) -> None:
    tsonnx.export(model.get_encoder(), features, encoder, dynamic_axes={"input_features": {0: "batch"}})

    # The example is a step in the middle: 3 tokens after 4, on 5 frames of audio.
    encoded = (torch.randn(2, 5, model.config.d_model),)
    with torch.no_grad():
        cache = model(decoder_input_ids=torch.randint(1000, (2, 4)), encoder_outputs=encoded).past_key_values
    tsonnx.export(
        model,
        (),
        decoder,
        kwargs={"decoder_input_ids": torch.randint(1000, (2, 3)), "encoder_outputs": encoded, "past_key_values": cache},
        input_names=["input_ids", "encoder_hidden_states"],
        dynamic_axes={
            "input_ids": {0: "batch", 1: "length"},
            "encoder_hidden_states": {0: "batch", 1: "frames"},
            "past_key_values.self_attention_cache": {0: "batch", 2: "past"},
            "past_key_values.cross_attention_cache": {0: "batch", 2: "past_frames"},
        },
        cache_names=True,
    )


def transcribe(encoder: Path, decoder: Path, features: np.ndarray, tokens: np.ndarray) -> Iterator[np.ndarray]:
    """The logits of each greedy step. Both caches start empty, and the first step fills that of cross-attention."""
    (encoded,) = onnxruntime.InferenceSession(encoder).run(None, {"input_features": features})
    session = onnxruntime.InferenceSession(decoder)
    cache = {
        past.name: np.zeros((len(tokens), past.shape[1], 0, past.shape[3]), np.float32)
        for past in session.get_inputs()
        if past.name.startswith("past_key_values.")
    }
    outputs = ["logits", *(name.replace("past_key_values", "present") for name in cache)]
    for _ in range(MOST_STEPS):
        logits, *present = session.run(outputs, {"input_ids": tokens, "encoder_hidden_states": encoded, **cache})
        yield logits[:, -1]
        tokens = logits[:, -1:].argmax(-1)
        cache = dict(zip(cache, present, strict=True))


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    encoder, decoder = folder / "whisper_encoder.onnx", folder / "whisper_decoder.onnx"
    model = transformers.WhisperForConditionalGeneration.from_pretrained(NAME)
    processor = transformers.WhisperProcessor.from_pretrained(NAME)
    time = np.arange(3 * RATE) / RATE
    melody = 0.3 * np.sin(2 * np.pi * 220 * 2 ** (np.floor(4 * time) / 6) * time)
    features = processor(melody, sampling_rate=RATE, return_tensors="pt").input_features
    export(model, features, encoder, decoder)

    prompt = np.array([processor.tokenizer.convert_tokens_to_ids(PROMPT)])
    logits = np.stack(list(transcribe(encoder, decoder, features.numpy(), prompt)), 1)
    tokens = logits.argmax(-1)
    print(repr(processor.decode(tokens[0], skip_special_tokens=True)))

    # PyTorch reads the whole text at once, with no cache.
    text = torch.from_numpy(np.concatenate([prompt, tokens[:, :-1]], 1))
    with torch.no_grad():
        expected = model(features, decoder_input_ids=text).logits[:, -MOST_STEPS:].numpy()
    same, error = (tokens == expected.argmax(-1)).sum(), abs(logits - expected).max()
    print(f"whisper: {same} of {tokens.size} tokens are the same, and the logits are within {error:.1e} of PyTorch")


if __name__ == "__main__":
    main()
