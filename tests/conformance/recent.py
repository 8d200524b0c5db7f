"""Mixtures of experts, and twenty of the newest architectures in transformers, timm and diffusers.

Only sizes differ from the default settings. Windows and top-k limits are small enough for the inputs to cross them.
"""

import functools

import diffusers
import timm
import torch
import transformers as hf
from torch import rand, randn

from models import IMAGE, SMALL, TEXT, images, make, randomize, tokens, wrap

diffusers.ModelMixin  # noqa: B018  (a slow lazy import: pay for it once, before the cases fork)

# A configuration takes those of these that it has.
TINY = SMALL | {
    "vocab_size": 100,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "moe_intermediate_size": 16,
    "num_experts": 4,
    "num_local_experts": 4,
    "n_routed_experts": 4,
    "num_experts_per_tok": 2,
    "index_topk": 6,
    "index_n_heads": 16,
    "index_head_dim": 16,
    "num_mel_bins": 16,
}
LATENT = {"num_key_value_heads": 4, "kv_lora_rank": 8, "qk_rope_head_dim": 4, "qk_nope_head_dim": 8, "v_head_dim": 8}
HYBRID = {"layer_types": ["linear_attention", "full_attention"]}
LANGUAGE = {
    "qwen3_moe": {},
    "mixtral": {},
    "olmoe": {},
    "gpt_oss": {"sliding_window": 6},
    "kimi_linear": LATENT
    | HYBRID
    | {"num_experts_per_token": 2, "linear_head_dim": 8, "linear_num_heads": 2, "mlp_layer_types": ["dense", "sparse"]},
    "olmo_hybrid": HYBRID,
    "deepseek_v4": {
        "num_key_value_heads": 1,
        "head_dim": 32,
        "q_lora_rank": 8,
        "o_groups": 2,
        "o_lora_rank": 8,
        "sliding_window": 6,
        "index_topk": 2,
        "layer_types": ["heavily_compressed_attention", "compressed_sparse_attention"],
        "mlp_layer_types": ["hash_moe", "moe"],
        "compress_rates": {"compressed_sparse_attention": 4, "heavily_compressed_attention": 8},
    },
    "glm_moe_dsa": LATENT | {"q_lora_rank": 8, "first_k_dense_replace": 1},
    "zaya": {"num_experts_per_tok": 1, "router_hidden_size": 8},
    "inkling_text": {
        "swa_num_attention_heads": 4,
        "swa_num_key_value_heads": 2,
        "swa_head_dim": 8,
        "sliding_window_size": 6,
        "rel_extent": 12,
        "layer_types": ["hybrid_sliding", "hybrid"],
    },
    "mimo_v2_flash": {"head_dim": 12, "v_head_dim": 8, "sliding_window": 6},
}
# Each with the features of a frame.
SPEECH = {
    "nemotron_asr_streaming_encoder": (16, {"num_key_value_heads": 4, "subsampling_conv_channels": 8}),
    "granite_speech5_encoder": (64, {"num_key_value_heads": 4, "context_size": 8}),
}
TIMM = {
    "gemma4_vit_167m": {"embed_dim": 32, "depth": 2, "num_heads": 2, "head_dim": 16, "intermediate_size": 64},
    "vit_small_patch16_dinov3": {"embed_dim": 32, "depth": 2, "num_heads": 2},
    "naflexvit_base_patch16_map": {"embed_dim": 32, "depth": 2, "num_heads": 2},
    "csatv2": {"dims": (16, 16, 32, 32), "depths": (1, 1, 2, 2), "transformer_depths": (0, 0, 1, 1)},
    "mobilenetv5_base": {"channel_multiplier": 0.05},
}


def transformer(kind, settings):
    fields = hf.CONFIG_MAPPING[kind].__dataclass_fields__
    tiny = {name: value for name, value in TINY.items() if name in fields}
    return hf.AutoModel.from_config(hf.AutoConfig.for_model(kind, **tiny | settings))


def language_model(kind):
    model = wrap(transformer(kind, LANGUAGE[kind]), lambda m, ids, mask: m.net(ids, mask).last_hidden_state)
    inputs = [tokens(2, 9), tokens(1, 4), tokens(3, 17), tokens(1, 70)]
    axes = TEXT
    if "linear_attention" in LANGUAGE[kind].get("layer_types", ()):  # a Python loop over chunks of 64 tokens
        inputs, axes = [tokens(batch, 70) for batch in (2, 1, 3)], "batch ."
    return make(randomize(model), inputs, input_ids=axes, attention_mask=axes)


def speech_model(kind):
    features, settings = SPEECH[kind]
    model = wrap(transformer(kind, settings), lambda m, x, mask: m.net(x, mask).last_hidden_state)
    inputs = [(randn(b, n, features), tokens(b, n)[1]) for b, n in [(2, 50), (1, 32), (3, 131)]]
    return make(randomize(model, *inputs[2]), inputs, features="batch length .", attention_mask=TEXT)


def image_model(net):
    inputs = [(images(*shape),) for shape in [(2, 96, 96), (1, 144, 96), (3, 192, 240)]]
    return make(randomize(net, images(16, 96, 96)), inputs, atol=5e-4, image=IMAGE)


def timm_model(name):
    return image_model(timm.create_model(name, num_classes=20, **TIMM[name]))


def case_sapiens2():
    return image_model(wrap(transformer("sapiens2", {}), lambda m, image: m.net(image).last_hidden_state))


def case_timesfm2_5():
    sizes = {"num_key_value_heads": 4, "patch_length": 8, "context_length": 64, "horizon_length": 8}
    net = transformer("timesfm2_5", sizes | {"output_quantile_len": 16})
    model = randomize(wrap(net, lambda m, series: m.net(series).last_hidden_state))
    return make(model, [(randn(2, 32),), (randn(3, 32),)], series="batch .")  # a Python loop over patches


def denoiser(net, draw, sizes, **axes):
    """The keywords name arguments of the model, in the order in which `draw` gives them."""
    model = wrap(net, lambda m, *inputs: m.net(**dict(zip(axes, inputs)), return_dict=False)[0])
    return make(randomize(model), [draw(*size) for size in sizes], **axes)


def case_krea2():
    net = diffusers.Krea2Transformer2DModel(8, 2, 16, 4, 2, 64, 16, 16, 3, 2, 2, 32, 1, 1, (4, 6, 6))
    return denoiser(
        net,
        lambda b, n, t: (
            randn(b, n, 8),
            randn(b, t, 3, 16),
            rand(b),
            torch.randint(9, (t + n, 3)),
            tokens(b, t)[1] > 0,
        ),
        [(2, 12, 5), (3, 20, 7), (1, 6, 3)],
        hidden_states="batch patches .",
        encoder_hidden_states="batch words . .",
        timestep="batch",
        position_ids="words+patches .",
        encoder_attention_mask="batch words",
    )


def case_ideogram4():
    net = diffusers.Ideogram4Transformer2DModel(8, 2, 16, 2, 64, 16, 12, mrope_section=(4, 2, 2))

    def draw(b, n):
        positions, segments, roles = torch.randint(9, (b, n, 3)), tokens(b, n)[1], torch.randint(2, 4, (b, n))
        return randn(b, n, 8), rand(b), randn(b, n, 12), positions, segments, roles

    return denoiser(
        net,
        draw,
        [(2, 9), (3, 20), (1, 4)],
        hidden_states="batch length .",
        timestep="batch",
        encoder_hidden_states="batch length .",
        position_ids="batch length .",
        segment_ids=TEXT,
        indicator=TEXT,
    )


def case_longcat_audio_dit():
    net = diffusers.LongCatAudioDiTTransformer(dit_dim=32, dit_depth=2, dit_heads=2, dit_text_dim=12, latent_dim=8)
    return denoiser(
        net,
        lambda b, n, t: (randn(b, n, 8), randn(b, t, 12), tokens(b, t)[1] > 0, rand(b), tokens(b, n)[1] > 0),
        [(2, 12, 5), (3, 20, 7), (1, 6, 3)],
        hidden_states="batch frames .",
        encoder_hidden_states="batch words .",
        encoder_attention_mask="batch words",
        timestep="batch",
        attention_mask="batch frames",
    )


def case_pan2_video():
    net = diffusers.PAN2Transformer3DModel((1, 2, 2), 5, 4, 2, 16, 2, 1, text_embed_dim=12, rope_axes_dim=(4, 6, 6))
    return denoiser(
        net,
        lambda b, t, *video: (randn(b, 5, *video), rand(b) * 1000, randn(b, t, 12)),
        [(2, 5, 3, 4, 6), (3, 7, 2, 8, 4), (1, 3, 1, 6, 6)],
        hidden_states="batch . frames height width",
        timestep="batch",
        encoder_hidden_states="batch words .",
    )


def cases():
    for table, build in ((LANGUAGE, language_model), (SPEECH, speech_model), (TIMM, timm_model)):
        for name in table:
            yield name, functools.partial(build, name)
