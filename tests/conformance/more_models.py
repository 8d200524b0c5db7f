"""Further architectures from torchvision, timm and transformers, in the manner of models.py."""

import functools

import timm
import torch
import transformers as hf
from torchvision import models as tv

from models import SMALL, TEXT, make, randomize, scripted, text, tokens, vision, wrap

TORCHVISION = {
    "squeezenet1_1": lambda: tv.squeezenet1_1(num_classes=20),
    "mnasnet": lambda: tv.mnasnet0_5(num_classes=20),
    "regnet_y": lambda: tv.regnet_y_400mf(num_classes=20),
    "densenet": lambda: tv.DenseNet(8, (2, 2), 16, num_classes=20),
    "swin_v2": lambda: tv.SwinTransformer(
        [4, 4],
        16,
        [2, 2],
        [2, 4],
        [4, 4],
        num_classes=20,
        block=tv.swin_transformer.SwinTransformerBlockV2,
        downsample_layer=tv.swin_transformer.PatchMergingV2,
    ),
    "lraspp": lambda: tv.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=5),
}
# Each with the image size that it is fixed to, if any.
TIMM = {
    "test_nfnet": None,
    "test_byobnet": None,
    "test_convnext2": None,
    "test_mambaout": None,
    "ghostnet_050": None,
    "test_vit3": 160,
}
TRANSFORMERS = {
    "roberta": lambda: hf.RobertaConfig(vocab_size=100, **SMALL),
    "albert": lambda: hf.AlbertConfig(vocab_size=100, embedding_size=16, **SMALL),
    "deberta_v2": lambda: hf.DebertaV2Config(vocab_size=100, relative_attention=True, **SMALL),
    "mpnet": lambda: hf.MPNetConfig(vocab_size=100, **SMALL),
    "qwen3": lambda: hf.Qwen3Config(vocab_size=100, num_key_value_heads=2, head_dim=8, use_cache=False, **SMALL),
    "gpt_neox": lambda: hf.GPTNeoXConfig(vocab_size=100, use_cache=False, **SMALL),
    "bloom": lambda: hf.BloomConfig(vocab_size=100, hidden_size=32, n_layer=2, n_head=4, use_cache=False),
    "opt": lambda: hf.OPTConfig(
        vocab_size=100, hidden_size=32, ffn_dim=64, num_hidden_layers=2, num_attention_heads=4, use_cache=False
    ),
}


def image_model(build, script, size=None):
    return vision(build(), scripted if script else lambda model: model, size, atol=5e-4)


def text_model(configure):
    net = hf.AutoModel.from_config(configure())
    return text(wrap(net, lambda m, ids, mask: m.net(ids, attention_mask=mask).last_hidden_state))


def case_bart_traced():
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "encoder_layers": 1, "decoder_layers": 1}
    net = hf.BartModel(hf.BartConfig(vocab_size=100, use_cache=False, **sizes))
    model = wrap(net, lambda m, ids, mask, target: m.net(ids, mask, target).last_hidden_state)
    inputs = [(*tokens(b, s), tokens(b, t)[0]) for b, s, t in [(2, 9, 5), (1, 4, 1), (3, 17, 12)]]
    return make(randomize(model), inputs, input_ids=TEXT, attention_mask=TEXT, decoder_ids="batch target")


def case_dinov2_traced():
    net = hf.Dinov2Model(hf.Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=4, patch_size=8))
    model = randomize(wrap(net, lambda m, image: m.net(image).last_hidden_state))
    inputs = [(torch.randn(*shape),) for shape in [(2, 3, 64, 64), (1, 3, 96, 80)]]
    return make(model, inputs, image="batch . height width")


def cases():
    for script, kind in ((False, "traced"), (True, "scripted")):
        for name, build in TORCHVISION.items():
            yield f"{name}_{kind}", functools.partial(image_model, build, script)
        for name, size in TIMM.items():
            build = functools.partial(timm.create_model, name, num_classes=20)
            yield f"{name}_{kind}", functools.partial(image_model, build, script, size)
    for name, configure in TRANSFORMERS.items():
        yield f"{name}_traced", functools.partial(text_model, configure)
