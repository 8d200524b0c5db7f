"""Eager models on which torch.jit.trace goes wrong. Each docstring says what is right."""

import concurrent.futures
import os
import runpy
import tempfile
import types

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn, rand, randint, randn, tensor
from torch.utils._python_dispatch import TorchDispatchMode

from case import Case
from helpers import module, refusable, varying


def boxes_of(*leading):
    corner = rand(*leading, 2) * 10
    return torch.cat([corner, corner + 3 + rand(*leading, 2) * 6], -1)


def three(*shape):
    return [randn(shape) for _ in range(3)]


def doubled(module, inputs: tuple[Tensor], output: Tensor):
    return output * 2


def installed(source):
    """The globals of this source, run from a folder named site-packages as if pip had put it there."""
    folder = os.path.join(tempfile.mkdtemp(), "site-packages")
    os.mkdir(folder)
    path = os.path.join(folder, "vendor.py")
    with open(path, "w") as file:
        file.write(source)
    return runpy.run_path(path)


def tiny_gpt2():
    """A causal LM whose cache is two plain inputs and outputs."""
    import transformers

    def forward(self, ids, mask, keys, values):
        cache = transformers.DynamicCache(config=self.lm.config)
        cache.update(keys, values, 0)
        out = self.lm(input_ids=ids, attention_mask=mask, past_key_values=cache, use_cache=True)
        return out.logits, cache.layers[0].keys, cache.layers[0].values

    config = transformers.GPT2Config(vocab_size=50, n_embd=16, n_layer=1, n_head=2, initializer_range=0.5)
    return module(forward, lm=transformers.GPT2LMHeadModel(config))


def step(batch, length, past, padding=0):
    mask = torch.ones(batch, past + length, dtype=torch.long)
    mask[0, :padding] = 0
    return torch.randint(50, (batch, length)), mask, randn(batch, 2, past, 8), randn(batch, 2, past, 8)


def cache_axes(total="total"):
    past = {0: "batch", 2: "past"}
    axes = {"ids": {0: "batch", 1: "length"}, "mask": {0: "batch", 1: total}, "keys": past, "values": past}
    return {"input_names": list(axes), "dynamic_axes": axes}


# Branches on a size: both sides belong in the file


def case_known_wrong_branch():
    """Odd widths are padded, though the example is even."""

    def forward(self, x):
        if x.size(1) % 2:
            x = F.pad(x, (0, 1))
        return x * 2

    return varying(module(forward), randn(2, 8), randn(2, 5))


def case_builtin_min_of_sizes():
    """The mean of the last min(6, n) steps divides by as many as there are."""
    return varying(module(lambda self, x: x[:, -6:].sum(1) / min(6, x.size(1))), randn(2, 8), randn(2, 5))


def case_branch_differs_further_out():
    """A window that is applied to long inputs applies at every length, not only the two nearest."""

    def forward(self, x):
        n, scores = x.size(1), x @ x.mT
        if n > 4:
            scores = scores.masked_fill(torch.ones(n, n).triu(16).bool(), -1e9)
        return scores.softmax(-1) @ x

    return varying(module(forward), randn(2, 4, 4), randn(2, 40, 4))


def case_branch_hidden_by_example_values():
    """Batches are masked, also if the example is one row with a mask of ones."""

    def forward(self, x, mask):
        if x.size(0) > 1:
            x = x.masked_fill(mask == 0, 0.0)
        return x.sum(1)

    return varying(
        module(forward), (randn(1, 4), torch.ones(1, 4).long()), (randn(2, 4), tensor([[1, 1, 1, 1], [1, 1, 0, 0]]))
    )


def case_branch_guards_empty_input():
    """An empty batch gives the zeros that the guard returns, not -inf."""

    def forward(self, x):
        if x.size(0) == 0:
            return x.new_zeros(8)
        return x.max(0)[0]

    return varying(module(forward), randn(2, 8), randn(0, 8))


def case_untested_branch():
    """Inputs beyond the longest length are cut, though that length is far from the example's."""

    def forward(self, x):
        if x.size(1) > 512:
            x = x[:, :512]
        return x * 2

    return varying(module(forward), randn(2, 8), randn(2, 700))


def case_package_branch_fails_to_run():
    """timm's ViT with dynamic_img_size runs at other image sizes."""
    import timm

    model = timm.models.VisionTransformer(
        32, 8, embed_dim=16, depth=1, num_heads=2, num_classes=3, dynamic_img_size=True
    )
    return varying(model.eval(), randn(1, 3, 32, 32), randn(1, 3, 48, 64))


def case_python_max_of_two_sizes():
    """Python's max of two dynamic sizes is the larger one, whichever input has it."""

    def forward(self, a, b):
        n = max(a.size(0), b.size(0))
        return F.pad(a, (0, n - a.size(0))) + F.pad(b, (0, n - b.size(0)))

    return varying(module(forward), (randn(5), randn(3)), (randn(2), randn(6)))


def case_stored_mask_for_one_resolution():
    """A model that uses a stored mask at its training size, and computes it otherwise, is right at both."""

    def stripes(h, w):
        return ((torch.arange(h)[:, None] >= h - 2) ^ (torch.arange(w) >= w - 2)).float()

    def forward(self, x):
        size = (x.size(1), x.size(2))
        return x * (self.mask if size == (6, 6) else stripes(*size))

    return varying(module(forward, mask=nn.Buffer(stripes(6, 6))), randn(2, 6, 6), randn(2, 8, 9))


def case_shifted_windows_any_resolution():
    """torchvision's shifted-window attention pads and masks for any map, also one no larger than a window."""
    from torchvision.models.swin_transformer import ShiftedWindowAttention

    def forward(self, x):
        return self.attention(x)

    return varying(
        module(forward, attention=ShiftedWindowAttention(4, [4, 4], [2, 2], 2)),
        randn(2, 8, 8, 4),
        randn(1, 10, 13, 4),
        randn(2, 4, 9, 4),
    )


def case_llm_exported_from_an_empty_cache():
    """An example with no past gives a file that also decodes a left-padded batch."""
    return Case(tiny_gpt2(), [step(2, 3, 0), step(2, 1, 5, padding=2)], cache_axes())


# Reads that a file may be unable to follow


def case_branch_tested_at_rejected_sizes():
    """Long clips are averaged over windows of 5; that the nearest lengths are rejected proves nothing."""

    def forward(self, clip):
        if clip.size(0) > 10:
            assert clip.size(0) % 25 == 0
            clip = clip.view(-1, 5).mean(1)
        return clip.cumsum(0)

    return refusable(module(forward), randn(8), randn(25))


def case_caught_check():
    """A check whose error is caught is a branch."""

    def require_even(x):
        if x.size(1) % 2:
            raise ValueError("odd width")

    def forward(self, x):
        try:
            require_even(x)
        except ValueError:
            x = F.pad(x, (0, 1))
        return x * 2

    return refusable(module(forward), randn(2, 8), randn(2, 5))


def case_check_shares_line():
    """A branch is one also where a print shares its line."""

    def forward(self, x):
        if x.max() > 1: print("rescaling"); x = x / 255  # noqa: E701, E702  # fmt: skip
        return x * 2

    return refusable(module(forward), torch.rand(4), torch.rand(4) * 255)


def case_size_read_by_numpy():
    """np.prod(x.shape) is the user's read, although NumPy's frame makes it."""
    return refusable(module(lambda self, x: x / np.prod(x.shape)), randn(2, 8), randn(3, 5))


def case_size_read_by_package():
    """ConvTranspose2d(x, output_size=...) gives that size for odd and even inputs."""

    def forward(self, x):
        return self.up(self.down(x), output_size=x.size())

    model = module(forward, down=nn.Conv2d(3, 3, 3, 2, 1), up=nn.ConvTranspose2d(3, 3, 3, 2, 1))
    return refusable(model, randn(1, 3, 8, 8), randn(1, 3, 11, 6))


def case_branch_in_package():
    """TransformerEncoder uses the mask that it is given, also if the example's was causal."""
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1)
    causal = nn.Transformer.generate_square_subsequent_mask(5)
    return refusable(
        module(lambda self, x, mask: self.encoder(x, mask=mask), encoder=encoder),
        (randn(2, 5, 8), causal),
        (randn(2, 5, 8), torch.zeros(5, 5)),
    )


def case_last_axis_after_squeeze():
    """shape[-1] is the last axis, whether or not squeeze removed the batch."""
    return refusable(module(lambda self, x: x / x.squeeze(0).shape[-1]), randn(1, 6, 4), randn(3, 6, 4))


def case_rotary_table_grows_on_demand():
    """A position table that is rebuilt for longer inputs is right beyond its first length."""

    def table(n):
        return torch.outer(torch.arange(n).float(), tensor([1.0, 0.1])).cos()

    def forward(self, x):
        if x.size(1) > self.table.size(0):
            self.table = table(x.size(1))
        return x * self.table[: x.size(1)]

    case = refusable(module(forward, table=table(8)), randn(2, 5, 2), randn(2, 12, 2))
    # The harness runs the reference first: keep that from growing the table before the export.
    case.model.register_forward_hook(lambda model, *_: setattr(model, "table", first))
    first = case.model.table
    return case


def case_torchvision_resize_shorter_side():
    """torchvision's antialiased Resize(8) keeps the aspect ratio of whatever image comes in."""

    def forward(self, image):
        return self.resize(image)

    return refusable(
        module(forward, resize=torchvision.transforms.Resize(8, antialias=True)),
        rand(3, 16, 24),
        rand(3, 20, 50),
        rand(3, 30, 12),
    )


def case_detection_transform_dynamic_batch():
    """torchvision's detection transform normalises, resizes and pads every image of a batch of any size."""
    from torchvision.models.detection.transform import GeneralizedRCNNTransform

    def forward(self, images):
        return self.transform(images)[0].tensors

    return refusable(
        module(forward, transform=GeneralizedRCNNTransform(16, 32, [0.5] * 3, [0.2] * 3, size_divisible=8)),
        rand(2, 3, 8, 12),
        rand(3, 3, 8, 12),
        rand(1, 3, 16, 8),
    )


def case_suppression_for_each_image():
    """A Python loop that suppresses boxes image by image covers every image of the batch."""

    def forward(self, boxes, scores):
        best = scores.new_zeros(scores.size(0), 3)
        for i in range(scores.size(0)):
            kept = scores[i][torchvision.ops.nms(boxes[i], scores[i], 0.3)][:3]
            best[i] = F.pad(kept, (0, 3 - kept.size(0)))
        return best

    return refusable(module(forward), (boxes_of(2, 6), rand(2, 6)), (boxes_of(4, 9), rand(4, 9)))


def case_mixtral_experts_unused_by_example():
    """A mixture of experts routes each token at run time, also to experts that the example never used."""
    from transformers import MixtralConfig
    from transformers.models.mixtral.modeling_mixtral import MixtralSparseMoeBlock

    config = MixtralConfig(
        hidden_size=8,
        intermediate_size=8,
        num_local_experts=6,
        num_experts_per_tok=2,
        num_attention_heads=2,
        num_key_value_heads=2,
        experts_implementation="eager",
    )
    block = MixtralSparseMoeBlock(config)
    for weight in block.parameters():
        nn.init.normal_(weight, std=0.5)

    def forward(self, x):
        return self.block(x)

    return refusable(module(forward, block=block), randn(1, 2, 8), randn(1, 20, 8))


def case_position_table_scaled_by_input():
    """A position table resized by a factor that is worked out from the input's size follows that size."""

    def forward(self, x):
        factor = ((x.size(2) + 0.1) / 4, (x.size(3) + 0.1) / 4)
        return x + F.interpolate(self.table, scale_factor=factor, mode="bicubic")

    return refusable(module(forward, table=nn.Parameter(randn(1, 2, 4, 4))), randn(2, 2, 6, 6), randn(1, 2, 9, 3))


def case_convolution_grouped_by_batch():
    """With groups set to the batch size, each sample is convolved with its own kernel, for any batch."""

    def forward(self, x, style):
        n, c, h, w = x.shape
        kernels = (self.weight * style[:, None, :, None, None]).reshape(n * 4, c, 3, 3)
        return F.conv2d(x.reshape(1, n * c, h, w), kernels, padding=1, groups=n).reshape(n, 4, h, w)

    return refusable(
        module(forward, weight=nn.Parameter(randn(1, 4, 3, 3, 3))),
        (randn(2, 3, 5, 5), randn(2, 3)),
        (randn(3, 3, 4, 6), randn(3, 3)),
    )


def case_installed_package_loops_over_the_batch():
    """A loop over a dynamic batch (YOLO with nms=True) is followed or refused, wherever its file is installed."""
    forward = installed(
        "def forward(self, x):\n"
        "    out = x.new_zeros(x.shape)\n"
        "    for i in range(x.shape[0]):\n"
        "        out[i] = x[i].sort().values\n"
        "    return out\n"
    )["forward"]
    return varying(module(forward), randn(2, 4), randn(3, 4), may_refuse=True)


def case_item_on_the_line_of_a_check():
    """A read that shares its line with a check is still used afterwards, so it is followed or refused."""

    def forward(self, x):
        n = (x > 0).sum().item(); torch._check(n >= 0)  # noqa: E702  # fmt: skip
        return x[:n] * 2

    return varying(module(forward), tensor([1.0, 2, -1]), torch.ones(9), may_refuse=True)


def case_mamba_at_any_length():
    """Mamba's recurrence, a Python loop over the tokens, runs for as many tokens as there are."""
    import transformers

    def forward(self, ids):
        return self.mamba(ids, use_cache=False).last_hidden_state

    config = transformers.MambaConfig(vocab_size=30, hidden_size=8, state_size=4, num_hidden_layers=1)
    return refusable(module(forward, mamba=transformers.MambaModel(config)), *(randint(30, (2, n)) for n in (6, 11, 3)))


def case_warp_grid_cached_by_printed_size():
    """A warp that keeps its base grid in a global dict, under the text of the size, works at other sizes."""
    grids = {}

    def forward(self, image, flow):
        key = f"{flow.device} {flow.shape}"
        if key not in grids:
            rows, columns = (torch.linspace(-1, 1, n) for n in flow.shape[2:])
            grids[key] = torch.stack(torch.meshgrid(columns, rows, indexing="xy"))
        return F.grid_sample(image, (grids[key] + flow / 8).permute(0, 2, 3, 1), align_corners=True)

    return refusable(module(forward), (randn(1, 3, 6, 8), randn(1, 2, 6, 8)), (randn(1, 3, 9, 5), randn(1, 2, 9, 5)))


def case_number_of_pieces():
    """The number of pieces from split follows the input, also where no piece is used."""
    return refusable(module(lambda self, x: x.sum(0) / len(x.split(2))), randn(8, 2), randn(9, 2))


# Work that a tracer does not see


def case_hook_on_wrapper():
    """A Python hook on a traced module is part of calling it."""
    model = torch.jit.trace(nn.Linear(8, 2).eval(), randn(2, 8))
    model.register_forward_hook(doubled)
    return Case(model, [(randn(2, 8),)])


def case_state_inside_attribute():
    """A running average kept on a plain object is state, and is refused."""

    def forward(self, x):
        self.memory.level = 0.5 * self.memory.level + x
        return self.memory.level

    return refusable(module(forward, memory=types.SimpleNamespace(level=torch.zeros(4))), *three(4))


def case_state_in_python_number():
    """A call counter that the code reads is state, also if the first two calls agree."""

    def forward(self, x):
        self.calls += 1
        return x * 2 if self.calls > 2 else x

    return refusable(module(forward, calls=0), *three(4))


def case_computed_outside_trace():
    """Branches that run on a thread pool follow the input."""

    def forward(self, x):
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            return x + sum(pool.map(lambda head: head(x), self.heads))

    return refusable(module(forward, heads=nn.ModuleList([nn.Tanh(), nn.ReLU()])), *three(4))


def case_written_through_numpy():
    """A mask filled through its NumPy view has those values."""

    def forward(self, x):
        mask = torch.zeros(8)
        mask.numpy()[::2] = 1
        return x * mask

    return refusable(module(forward), *three(8))


def case_gradient_in_forward():
    """The gradient of a mean is divided by the run-time number of elements."""

    def forward(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad((x * x).mean(), x)[0]

    return refusable(module(forward), randn(1, 3), randn(4, 3))


def case_dropout_kept_for_inference():
    """Dropout that is called with training=True still drops about half of the elements."""

    def forward(self, x):
        return ((F.dropout(x, 0.5, training=True) == 0).float().mean() * 4).round()

    return varying(module(forward), rand(50, 100) + 1, rand(80, 100) + 1)


def case_weight_is_a_wrapper_subclass():
    """A weight that wraps int8 values and a scale, and unpacks them in __torch_dispatch__, acts as those values."""

    class Packed(Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        def __new__(cls, codes, scale):
            self = Tensor._make_wrapper_subclass(cls, codes.shape, dtype=torch.float32)
            self.codes, self.scale = codes, scale
            return self

        @classmethod
        def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
            if op in (torch.ops.aten.detach.default, torch.ops.aten.clone.default):
                return cls(args[0].codes, args[0].scale)
            return op(*(a.codes * a.scale if isinstance(a, cls) else a for a in args), **(kwargs or {}))

    def forward(self, x):
        return F.linear(x, self.weight).relu()

    weight = Packed(randint(-99, 99, (3, 4), dtype=torch.int8), 0.01)
    return varying(module(forward, weight=weight), randn(2, 4), randn(5, 4), may_refuse=True)


def case_dispatch_mode_rounds_products():
    """A dispatch mode that rounds the result of each product, to simulate quantization, is part of the model."""

    class Rounding(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            result = op(*args, **(kwargs or {}))
            return (result * 4).round() / 4 if op is torch.ops.aten.addmm.default else result

    def forward(self, x):
        with Rounding():
            return self.project(x).tanh()

    return varying(module(forward, project=nn.Linear(4, 3)), randn(2, 4), randn(5, 4), may_refuse=True)


def case_input_passes_through_numpy():
    """What a package computes from the input outside PyTorch is never a constant of the file."""
    return refusable(module(lambda self, x: torch.from_numpy(np.pad(x, 1)) * 2), *three(6))


def case_seeded_inside_forward():
    """A projection that is drawn after manual_seed is the same on every call."""

    def forward(self, x):
        torch.manual_seed(0)
        return x @ torch.randn(4, 2)

    return refusable(module(forward), *three(3, 4))


# Ordinary code, for which a right file exists


def case_number_method_of_static_size():
    """CenterCrop, which calls round() on a size, exports at a fixed image size."""
    from torchvision import transforms

    return varying(transforms.CenterCrop(16).eval(), *three(1, 3, 32, 32))


def case_read_that_no_result_uses():
    """A check written as if/raise/else is a check."""

    def forward(self, x):
        if torch.isnan(x).any():
            raise ValueError("NaN")
        else:
            return x * 2

    return varying(module(forward), randn(2, 8), randn(3, 8))


def case_same_write_to_weight_each_call():
    """A masked layer, as in PixelCNN, gives the same on every call; torch.onnx.export exports it."""

    def forward(self, x):
        self.layer.weight.data *= self.mask
        return self.layer(x)

    return varying(module(forward, layer=nn.Linear(8, 8), mask=nn.Buffer(torch.ones(8, 8).tril())), *three(2, 8))


def case_write_to_fresh_constant():
    """A tensor made from a new NumPy array on each call is no state."""

    def forward(self, x):
        total = torch.from_numpy(np.zeros((2, 8), np.float32))
        total += x
        return total

    return varying(module(forward), *three(2, 8))


def case_fork_in_traced_model():
    """torch.jit.fork in an eager model is inlined, as it is in a scripted one."""
    return varying(module(lambda self, x: torch.jit.wait(torch.jit.fork(torch.sin, x))), randn(2, 8), randn(3, 8))


def case_reentrant_checkpoint():
    """A block under gradient checkpointing exports as the block itself."""
    from torch.utils.checkpoint import checkpoint

    def forward(self, x):
        return checkpoint(lambda y: self.block(y).view(y.size(0), -1), x, use_reentrant=True) + 1

    return varying(module(forward, block=nn.Linear(3, 2)), randn(2, 4, 3), randn(3, 5, 3))


def case_torchvision_center_crop():
    """torchvision's CenterCrop takes the middle of an image of any size."""

    def forward(self, image):
        return self.crop(image) * 2

    return refusable(module(forward, crop=torchvision.transforms.CenterCrop(4)), rand(2, 3, 8, 10), rand(1, 3, 13, 7))


def case_python_bools_as_values():
    """True and False serve as fillers and operands."""

    def forward(self, x):
        mask = (x > 0).masked_fill(x > 1, False)
        return (mask == False) & torch.full(x.shape, True), torch.where(mask, True, False)  # noqa: E712

    return varying(module(forward), randn(4), randn(7))


def case_branch_on_contents():
    """Both sides of a branch on the data are in the file, under an If."""

    def forward(self, x):
        if x.abs().max() > 10:
            x = x / 255
        return self.layer(x)

    return varying(module(forward, layer=nn.Linear(4, 2)), rand(2, 4), rand(3, 4) * 255)


# Verifying


def case_verify_llm_with_cache():
    """A mask axis declared as the sum of two others is verified at that sum, so a right LLM passes."""
    return Case(tiny_gpt2(), [step(2, 3, 4), step(3, 1, 6, padding=2)], cache_axes("past + length") | {"verify": True})


def case_verify_float16():
    """The default tolerance of verify=True suits the dtype, so rounding in float16 is no mismatch."""

    def forward(self, x):
        return self.head(nn.functional.silu(self.gate(x)) * self.up(x) + x)

    model = module(forward, gate=nn.Linear(64, 64), up=nn.Linear(64, 64), head=nn.Linear(64, 256)).half()
    case = varying(model, randn(8, 64).half() * 16, randn(3, 64).half() * 16, atol=1e-2)
    case.options["verify"] = True
    return case
