"""Exports DistilGPT-2 as one file for the prompt and every later token, and generates from a left-padded batch.

./dev run python examples/generate.py [FOLDER]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers

import tsonnx

NAME = "distilbert/distilgpt2"
PROMPTS = ["The capital of France is", "Once upon a time, in a village by the sea, there", "Hello"]
STEPS = 16


def export(model: transformers.PreTrainedModel, path: Path) -> None:
    """The example is a step in the middle: 3 tokens after 4."""
    with torch.no_grad():
        cache = model(torch.randint(1000, (2, 4))).past_key_values
    tsonnx.export(
        model,
        (),
        path,
        kwargs={
            "input_ids": torch.randint(1000, (2, 3)),
            "attention_mask": torch.ones(2, 7, dtype=torch.int64),
            "position_ids": torch.arange(4, 7).repeat(2, 1),
            "past_key_values": cache,
        },
        dynamic_axes={
            "input_ids": {0: "batch", 1: "length"},
            "attention_mask": {0: "batch", 1: "past + length"},
            "position_ids": {0: "batch", 1: "length"},
            "past_key_values": {0: "batch", 2: "past"},
        },
        cache_names=True,
    )


def generate(path: Path, tokens: np.ndarray, mask: np.ndarray) -> Iterator[np.ndarray]:
    """The logits of each greedy step, from a cache that starts empty."""
    session = onnxruntime.InferenceSession(path)
    cache = {
        past.name: np.zeros((len(tokens), past.shape[1], 0, past.shape[3]), np.float32)
        for past in session.get_inputs()
        if past.name.startswith("past_key_values.")
    }
    outputs = ["logits", *(name.replace("past_key_values", "present") for name in cache)]
    for _ in range(STEPS):
        positions = (mask.cumsum(1) - 1).clip(0)[:, -tokens.shape[1] :]
        feeds = {"input_ids": tokens, "attention_mask": mask, "position_ids": positions, **cache}
        logits, *present = session.run(outputs, feeds)
        yield logits[:, -1]
        tokens = logits[:, -1:].argmax(-1)
        mask = np.concatenate([mask, np.ones_like(tokens)], 1)
        cache = dict(zip(cache, present, strict=True))


def main() -> None:
    path = Path(sys.argv[1] if len(sys.argv) > 1 else ".") / "distilgpt2.onnx"
    model = transformers.AutoModelForCausalLM.from_pretrained(NAME)
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME, padding_side="left", pad_token="<|endoftext|>")
    export(model, path)

    batch = tokenizer(PROMPTS, padding=True, return_tensors="pt")
    logits = np.stack(list(generate(path, batch.input_ids.numpy(), batch.attention_mask.numpy())), 1)
    expected = model.generate(
        **batch, max_new_tokens=STEPS, eos_token_id=None, output_logits=True, return_dict_in_generate=True
    )
    tokens = logits.argmax(-1)
    for prompt, text in zip(PROMPTS, tokenizer.batch_decode(tokens), strict=True):
        print(repr(prompt + text))
    same = (tokens == expected.sequences[:, -STEPS:].numpy()).sum()
    error = abs(logits - np.stack(expected.logits, 1)).max()
    print(f"{path.name}: {same} of {tokens.size} tokens are the same, and the logits are within {error:.1e} of PyTorch")


if __name__ == "__main__":
    main()
