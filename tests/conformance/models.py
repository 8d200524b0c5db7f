"""Whole models as people deploy them: small configurations, random weights, dynamic axes.

A *_traced case hands the exporter an nn.Module. A *_scripted or *_archive case hands it a ScriptModule
that went through torch.jit.save and torch.jit.load, so no Python source stands behind it. An axis is
static only where the architecture, or torch.jit.trace itself, fixes its size.
"""

import io

import timm
import torch
import torch.nn.functional as F
import transformers as hf
from torch import Tensor, nn
from torch.ao import quantization
from torch.nn.utils import rnn
from torchvision import models as tv
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.quantization import resnet as quantizable
from torchvision.ops import MultiScaleRoIAlign

from case import Case

hf.PreTrainedModel  # noqa: B018  (a slow lazy import: pay for it once, before the cases fork)

IMAGE, FIXED_IMAGE, TEXT = "batch . height width", "batch . . .", "batch length"
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}


@torch.no_grad()
def randomize(model, *sample):
    """Redraws every weight so that each layer shows in the output; fits BatchNorm to the sample."""
    for name, p in model.named_parameters():
        if "bias" in name:
            p.normal_(0, 0.2)
        elif p.squeeze().dim() < 2 and (p.dim() < 2 or p.min() == p.max()):  # norm gains, layer scales
            p.uniform_(0.5, 1.5)
        else:
            p.normal_(0, (p[0] if len(p) > 1 else p[0, 0] if p.dim() == 3 else p).numel() ** -0.5)
    norms = [m for m in model.eval().modules() if isinstance(m, nn.modules.batchnorm._BatchNorm)]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        model(*sample)
    for norm in norms:
        norm.running_var.mul_(torch.empty_like(norm.running_var).uniform_(0.8, 1.2)).add_(0.02)
    return model.eval()


def reloaded(module):
    archive = io.BytesIO()
    torch.jit.save(module, archive)
    return torch.jit.load(io.BytesIO(archive.getvalue()))


def scripted(model):
    return reloaded(torch.jit.script(model.eval()))


def make(model, inputs, rtol=1e-3, atol=1e-4, **axes):
    """Each further keyword names an input and its axes, a dot for a static one: x="batch . time"."""
    dynamic = {name: {i: a for i, a in enumerate(spec.split()) if a != "."} for name, spec in axes.items()}
    return Case(model, inputs, {"input_names": list(axes), "dynamic_axes": dynamic}, rtol=rtol, atol=atol)


def images(batch, height, width):
    """Noise over coarse blobs, so that images still differ after global pooling."""
    blobs = F.interpolate(torch.randn(batch, 3, 3, 3), (height, width), mode="bilinear")
    return blobs + 0.5 * torch.randn(batch, 3, height, width)


def tokens(batch, length):
    """Token ids and a right-padded attention mask whose first row is full."""
    lengths = torch.randint((length + 1) // 2, max(length, 2), (batch, 1))
    lengths[0] = length
    return torch.randint(3, 100, (batch, length)), (torch.arange(length) < lengths).long()


def vision(model, convert=lambda m: m, size=None, **tolerance):
    """An image model. With a size, only the batch is dynamic."""
    shapes = [(b, size, size) for b in (2, 1, 3)] if size else [(2, 64, 64), (1, 96, 80), (3, 67, 101)]
    model = convert(randomize(model, images(16, *shapes[0][1:])))
    return make(model, [(images(*s),) for s in shapes], image=FIXED_IMAGE if size else IMAGE, **tolerance)


def wrap(net, forward):
    """Gives a keyword-driven model a positional signature: forward(self, ...) finds it as self.net."""
    wrapper = type("Wrapper", (nn.Module,), {"forward": forward})()
    wrapper.net = net
    return wrapper


# Image classification


def case_resnet18_traced():
    return vision(tv.resnet18(num_classes=20))


def case_resnet18_scripted():
    return vision(tv.resnet18(num_classes=20), scripted)


def case_mobilenet_v3_traced():
    return vision(tv.mobilenet_v3_small(num_classes=20))


def case_mobilenet_v3_scripted():
    return vision(tv.mobilenet_v3_small(num_classes=20), scripted)


def case_shufflenet_v2_traced():
    return vision(tv.ShuffleNetV2([2, 2, 2], [8, 16, 32, 64, 128], num_classes=20))


def case_efficientnet_traced():  # TensorFlow-style "same" padding, computed from the input size
    return vision(timm.create_model("test_efficientnet", num_classes=20, pad_type="same"))


def case_convnext_traced():
    stages = [tv.convnext.CNBlockConfig(16, 32, 1), tv.convnext.CNBlockConfig(32, None, 2)]
    return vision(tv.ConvNeXt(stages, stochastic_depth_prob=0.1, num_classes=20))


def case_swin_traced():
    return vision(tv.SwinTransformer([4, 4], 16, [2, 2], [2, 4], [4, 4], num_classes=20))


def case_vit_traced():
    return vision(timm.models.VisionTransformer(32, 8, num_classes=20, embed_dim=32, depth=2, num_heads=4), size=32)


def case_vit_scripted():
    return vision(tv.VisionTransformer(32, 8, 2, 4, 32, 64, num_classes=20), scripted, size=32)


# Segmentation and detection


class UNet(nn.Module):
    def __init__(self):
        super().__init__()

        def block(i, o):
            return nn.Sequential(nn.Conv2d(i, o, 3, padding=1, padding_mode="reflect"), nn.GroupNorm(4, o), nn.SiLU())

        self.down = nn.ModuleList([block(3, 8), block(8, 16)])
        self.middle = nn.Sequential(block(16, 32), nn.ConvTranspose2d(32, 16, 2, stride=2))
        self.up = nn.ModuleList([block(32, 8), block(16, 8)])
        self.head = nn.Conv2d(8, 4, 1)

    def forward(self, x):
        skips: list[Tensor] = []
        for layer in self.down:
            skips.append(layer(x))
            x = F.max_pool2d(skips[-1], 2)
        x = self.middle(x)
        for layer in self.up:
            skip = skips.pop()
            if torch.jit.is_tracing() or x.shape[2:] != skip.shape[2:]:
                x = F.interpolate(x, size=skip.shape[2:], mode="bilinear")
            x = layer(torch.cat([x, skip], 1))
        return self.head(x)


def case_unet_traced():
    return vision(UNet())


def case_unet_scripted():
    return vision(UNet(), scripted)


def case_deeplabv3_scripted():  # returns {"out": ..., "aux": ...}
    net = tv.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None, num_classes=5, aux_loss=True)
    return vision(net, scripted, atol=5e-4)


class Detector(nn.Module):
    """Joins the detections of all images (boxes in image widths), and says how many each image has."""

    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, batch):
        _, found = self.net(list(batch.unbind(0)))
        boxes = torch.cat([d["boxes"] for d in found]) / batch.size(3)
        scores = torch.cat([d["scores"] for d in found])
        labels = torch.cat([d["labels"] for d in found])
        return boxes, scores, labels, torch.tensor([d["labels"].size(0) for d in found])


def detector(net):
    model = scripted(Detector(randomize(net, list(images(4, 64, 64).sigmoid()))))
    shapes = [(2, 64, 64), (1, 96, 80), (3, 67, 101)]
    return make(model, [(images(*s).sigmoid(),) for s in shapes], atol=2e-4, image=IMAGE)


def case_fasterrcnn_scripted():
    widths = [(3, 8), (8, 16), (16, 32)]
    body = nn.Sequential(*(tv.resnet.BasicBlock(i, o, 2, nn.Conv2d(i, o, 1, 2)) for i, o in widths))
    net = tv.detection.FasterRCNN(
        BackboneWithFPN(body, {"1": "0", "2": "1"}, [16, 32], 16),
        num_classes=4,
        min_size=96,
        max_size=128,
        rpn_anchor_generator=tv.detection.rpn.AnchorGenerator([(16,), (32,), (64,)], [(0.5, 1.0, 2.0)] * 3),
        box_roi_pool=MultiScaleRoIAlign(["0", "1"], 3, 2, canonical_scale=32, canonical_level=3),
        rpn_pre_nms_top_n_test=20,
        rpn_post_nms_top_n_test=15,
        box_score_thresh=0.3,
    )
    return detector(net)


def case_ssdlite_scripted():
    return detector(tv.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=4, score_thresh=0.55))


# Text


def text(model, convert=lambda m, example: m):
    inputs = [tokens(2, 9), tokens(1, 4), tokens(3, 17)]
    return make(convert(randomize(model), inputs[0]), inputs, input_ids=TEXT, attention_mask=TEXT)


def bert():
    return wrap(hf.BertModel(hf.BertConfig(vocab_size=100, **SMALL)), lambda m, ids, mask: m.net(ids, mask)[:2])


def case_bert_traced():
    return text(bert())


def case_bert_archive():
    return text(bert(), lambda m, example: reloaded(torch.jit.trace(m, example)))


def case_gpt2_traced():
    net = hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=100, n_positions=64, n_embd=32, n_layer=2, n_head=4))
    return text(wrap(net, lambda m, ids, mask: m.net(ids, attention_mask=mask, use_cache=False).logits))


def case_llama_kv_cache_traced():  # the extra inputs are a one-token step and a prefill from an empty cache
    def step(m, ids, mask, key0, value0, key1, value1):
        cache = hf.DynamicCache()
        cache.update(key0, value0, 0)
        cache.update(key1, value1, 1)
        logits = m.net(ids, attention_mask=mask, past_key_values=cache).logits
        return logits, tuple((layer.keys, layer.values) for layer in cache.layers)

    net = hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=100, num_key_value_heads=2, **SMALL))
    inputs = [
        (tokens(b, new)[0], tokens(b, old + new)[1], *(torch.randn(b, 2, old, 8) for _ in range(4)))
        for b, new, old in [(2, 3, 5), (3, 1, 11), (1, 7, 0)]
    ]
    past = dict.fromkeys(["key0", "value0", "key1", "value1"], "batch . past .")
    return make(randomize(wrap(net, step)), inputs, input_ids=TEXT, attention_mask="batch total", **past)


def case_t5_traced():
    config = hf.T5Config(vocab_size=100, d_model=32, d_kv=8, d_ff=64, num_layers=2, num_heads=4)
    net = hf.T5ForConditionalGeneration(config)
    model = wrap(net, lambda m, ids, mask, target: m.net(ids, mask, target, use_cache=False).logits)
    inputs = [(*tokens(b, s), tokens(b, t)[0]) for b, s, t in [(2, 9, 5), (1, 4, 1), (3, 40, 23)]]
    return make(randomize(model), inputs, input_ids=TEXT, attention_mask=TEXT, decoder_ids="batch target")


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(100, 32)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True), 2)

    def forward(self, ids, mask):  # PyTorch's fast and slow paths differ on padding, so padding is zeroed
        return self.encoder(self.embed(ids) * 4, src_key_padding_mask=mask == 0) * mask.unsqueeze(-1)


def case_transformer_encoder_traced():
    return text(Encoder())


def case_transformer_encoder_scripted():
    return text(Encoder(), lambda m, _: scripted(m))


def case_transformer_scripted():  # the bare module: optional arguments, causal mask detection
    def sample(batch, s, t):
        causal, padding = torch.ones(t, t, dtype=torch.bool).triu(1), tokens(batch, s)[1] == 0
        return torch.randn(s, batch, 32), torch.randn(t, batch, 32), None, causal, None, padding

    model = scripted(randomize(nn.Transformer(32, 4, 2, 2, 64)))
    inputs = [sample(2, 9, 5), sample(1, 4, 1), sample(3, 17, 12)]
    masks = {"tgt_mask": "target target", "src_key_padding_mask": "batch source"}
    return make(model, inputs, src="source batch .", tgt="target batch .", **masks)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(100, 16), nn.Linear(64, 10)
        self.lstm = nn.LSTM(16, 32, num_layers=2, batch_first=True, bidirectional=True)

    def forward(self, ids):
        return self.head(self.lstm(self.embed(ids) * 8)[0]).log_softmax(-1)


class PackedTagger(Tagger):
    def forward(self, ids, mask):
        packed = rnn.pack_padded_sequence(self.embed(ids) * 8, mask.sum(1), batch_first=True, enforce_sorted=False)
        states, (last, _) = self.lstm(packed)
        return self.head(rnn.pad_packed_sequence(states, batch_first=True)[0]), last


def tagger(model, **tolerance):
    return make(model, [tokens(*s)[:1] for s in [(2, 9), (1, 4), (3, 17)]], input_ids=TEXT, **tolerance)


def case_lstm_tagger_scripted():
    return tagger(scripted(randomize(Tagger())))


def case_lstm_packed_scripted():
    return text(PackedTagger(), lambda m, _: scripted(m))


class GreedyDecoder(nn.Module):
    """Attends over the source and emits tokens until every row has emitted an end token (below 3)."""

    def __init__(self):
        super().__init__()
        self.embed, self.cell, self.head = nn.Embedding(20, 16), nn.GRUCell(32, 16), nn.Linear(16, 20)

    def forward(self, source):
        state = source.mean(1)
        token = torch.full([source.size(0)], 3, dtype=torch.long)
        done, score = torch.zeros_like(token, dtype=torch.bool), source.new_zeros([source.size(0)])
        emitted: list[Tensor] = []
        while len(emitted) < 4 * source.size(1):
            context = (source @ state.unsqueeze(2)).softmax(1).transpose(1, 2) @ source
            state = self.cell(torch.cat([self.embed(token) * 8, context.squeeze(1)], 1), state)
            logits = self.head(state)
            logits[:, :3] += 0.15 * len(emitted) - 0.5  # length penalty
            best, token = logits.log_softmax(1).max(1)
            score += best.masked_fill(done, 0.0)
            emitted.append(token.masked_fill(done, 0))
            done = done | (token < 3)
            if bool(done.all()):
                break
        return torch.stack(emitted, 1), score


def case_greedy_decoder_scripted():
    inputs = [(torch.randn(b, n, 16),) for b, n in [(2, 6), (2, 6), (1, 9), (3, 12), (4, 1)]]
    return make(scripted(randomize(GreedyDecoder())), inputs, source="batch length .")


# Audio


def case_whisper_encoder_traced():
    config = hf.WhisperConfig(
        num_mel_bins=16,
        d_model=32,
        encoder_layers=2,
        encoder_attention_heads=4,
        encoder_ffn_dim=64,
        max_source_positions=25,
    )
    model = wrap(hf.models.whisper.modeling_whisper.WhisperEncoder(config), lambda m, mel: m.net(mel)[0])
    return make(randomize(model), [(torch.randn(b, 16, 50),) for b in (2, 1, 3)], mel="batch . .")


def case_wav2vec2_traced():
    config = hf.Wav2Vec2Config(
        conv_dim=(16, 16, 16),
        conv_stride=(5, 2, 2),
        conv_kernel=(10, 3, 3),
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=4,
        **SMALL,
    )
    model = wrap(hf.Wav2Vec2ForCTC(config), lambda m, wave, mask: m.net(wave, mask).logits)
    inputs = [(torch.randn(*s), tokens(*s)[1]) for s in [(2, 400), (1, 257), (3, 811)]]
    return make(randomize(model), inputs, wave="batch samples", attention_mask="batch samples")


class Enhancer(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.mask = nn.GRU(65, 32, batch_first=True), nn.Linear(32, 65)
        self.register_buffer("window", torch.hann_window(128))

    def forward(self, wave):
        spectrum = torch.stft(wave, 128, 32, window=self.window, return_complex=True)
        mask = self.mask(self.gru(spectrum.abs().log1p().transpose(1, 2))[0]).sigmoid().transpose(1, 2)
        return torch.istft(spectrum * mask, 128, 32, window=self.window, length=wave.size(1))


def case_speech_enhancer_traced():
    inputs = [(torch.randn(*s),) for s in [(2, 640), (1, 333), (3, 1001)]]
    return make(randomize(Enhancer()), inputs, wave="batch samples")


# Quantized. One rounding that falls the other way spreads through later layers, so the tolerances are about
# twice what right implementations differ by, and under half of what a wrong graph is off by.


def case_resnet_static_quantized_archive():
    net = quantizable.QuantizableResNet(quantizable.QuantizableBasicBlock, [1, 1, 1, 1], num_classes=20)
    randomize(net, images(16, 64, 64)).fuse_model()
    net.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    quantization.prepare(net, inplace=True)(images(16, 64, 64))
    quantization.convert(net, inplace=True)
    inputs = [(images(*s),) for s in [(2, 64, 64), (1, 96, 80), (3, 67, 101)]]
    return make(reloaded(torch.jit.trace(net, inputs[0])), inputs, rtol=0, atol=8.5 * net.fc.scale, image=IMAGE)


def case_lstm_dynamic_quantized_scripted():
    return tagger(scripted(quantization.quantize_dynamic(randomize(Tagger()), {nn.LSTM, nn.Linear})), rtol=0, atol=0.03)


# Recommendation and graphs


class Dlrm(nn.Module):
    def __init__(self):
        super().__init__()
        self.bags = nn.ModuleList(nn.EmbeddingBag(100, 8, mode=mode) for mode in ("sum", "mean", "max"))
        self.bottom = nn.Sequential(nn.Linear(13, 8), nn.ReLU())
        self.top = nn.Sequential(nn.Linear(8 + 6, 16), nn.ReLU(), nn.Linear(16, 1), nn.Sigmoid())

    def forward(self, dense, ids, offsets):
        x = self.bottom(dense)
        features = torch.stack([x] + [bag(ids[i], offsets) * 4 for i, bag in enumerate(self.bags)], 1)
        pairs = torch.tril_indices(4, 4, -1)
        return self.top(torch.cat([x, (features @ features.transpose(1, 2))[:, pairs[0], pairs[1]]], 1))


def case_dlrm_traced():  # the last input has empty bags
    bags = [(7, [0, 3]), (4, [0]), (12, [0, 2, 2, 9, 12])]
    inputs = [(torch.randn(len(o), 13), torch.randint(100, (3, n)), torch.tensor(o)) for n, o in bags]
    return make(randomize(Dlrm()), inputs, dense="batch .", ids=". lookups", offsets="batch")


class Gnn(nn.Module):
    """A graph convolution, then graph attention, then a mean over the nodes of each graph."""

    def __init__(self):
        super().__init__()
        self.convolve, self.attend, self.head = nn.Linear(8, 16), nn.Linear(32, 1), nn.Linear(16, 4)

    def forward(self, x, edges, graph):
        source, target, n = edges[0], edges[1], x.size(0)
        norm = x.new_ones([n]).scatter_add_(0, target, x.new_ones([target.size(0)])).rsqrt()
        x = self.convolve(x)
        x = x.index_add(0, target, x[source] * (norm[source] * norm[target]).unsqueeze(1)).relu()
        logit = F.leaky_relu(self.attend(torch.cat([x[source], x[target]], 1)), 0.2).squeeze(1)
        peak = x.new_zeros([n]).scatter_reduce(0, target, logit, "amax", include_self=False)
        weight = (logit - peak[target]).exp()
        weight = weight / x.new_zeros([n]).index_add_(0, target, weight)[target]
        x = x + torch.zeros_like(x).index_add_(0, target, x[source] * weight.unsqueeze(1))
        pooled = x.new_zeros([int(graph.max()) + 1, 16])
        return self.head(pooled.scatter_reduce(0, graph[:, None].expand_as(x), x, "mean", include_self=False))


def case_gnn_scripted():
    sizes = [(10, 30, 2), (5, 4, 1), (23, 70, 4)]
    inputs = [(torch.randn(n, 8), torch.randint(n, (2, e)), torch.arange(n) * g // n) for n, e, g in sizes]
    return make(scripted(randomize(Gnn())), inputs, x="nodes .", edges=". edges", graph="nodes")
