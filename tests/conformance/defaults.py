"""Ordinary programs that a plain translation gets wrong. Each docstring says what is right."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn, rand, randn, tensor

from case import Case
from helpers import module, refusable, scripted, varying

# Kernels of the runtime that are less exact than PyTorch's


def case_layer_norm_of_silence():
    """A flat row of raw features, such as silence in a log-mel, gives the bias and not NaN."""

    def forward(self, mel):
        return self.norm(mel.clamp(min=1e-5).log())

    return varying(module(forward, norm=nn.LayerNorm(80)), rand(2, 80), torch.zeros(3, 80), atol=5e-3)


def case_written_out_layer_norm():
    """A layer norm written in two passes stays accurate at a mean of 1,000, as it does with optimize=False."""

    def forward(self, x):
        centred = x - x.mean(-1, keepdim=True)
        return centred / torch.sqrt((centred**2).mean(-1, keepdim=True) + 1e-5)

    return varying(module(forward), randn(4, 64), randn(4, 64) + 1000, atol=5e-3)


def case_log_of_sigmoid():
    """The logarithm of a small sigmoid is close to its argument, and finite."""
    return varying(module(lambda self, x: x.sigmoid().log()), randn(2), tensor([-16.0, -20, -40]))


def case_normalised_sigmoid_gates():
    """Gates that are all nearly shut still sum to 1 once they are normalised."""

    def forward(self, x):
        gates = x.sigmoid()
        return gates / gates.sum()

    return varying(module(forward), randn(3), tensor([-20.0, -21]))


def case_root_of_one_less_tanh_squared():
    """tanh never passes 1, so this root is never NaN."""
    return varying(
        module(lambda self, x: (1 - x.tanh() ** 2).sqrt()), randn(3), torch.linspace(-30, 30, 6001), atol=2e-3
    )


def case_max_pool_of_masked_rows():
    """A row that the model itself fills with -inf pools to -inf."""

    def forward(self, x, padding):
        return F.adaptive_max_pool1d(x.masked_fill(padding, -torch.inf), 1).nan_to_num(neginf=0.0)

    x = randn(1, 2, 6)
    return varying(module(forward), (x, x > 9), (x, x < 9))


def case_bitwise_of_negatives_at_opset_17():
    """Or and xor of negative integers are exact; from 1.27 on, ONNX Runtime's ReduceSum is not."""
    model = module(lambda self, a, b: (a | b, a ^ b))
    return Case(model, [(tensor([-1, -6, 5]), tensor([-2, 3, -8]))], {"opset_version": 17})


def case_hash_of_token_ids():
    """A sum of int64 products is exact above 2^53."""
    model = module(
        lambda self, ids: (ids * self.primes).sum(-1) % 100_003, primes=tensor([10**13 + 37, 10**12 + 39, 7])
    )
    return varying(model, tensor([[50257, 31373, 995]]), tensor([[50255, 1, 3], [49999, 77, 11]]))


# Halves that are rounded for one reader and not for another


def case_half_compared_with_its_own_maximum():
    """A temperature and a top-1 filter in float16 keep the best logit."""

    def forward(self, logits):
        scaled = logits / 0.7
        return scaled.masked_fill(scaled < scaled.topk(1)[0][..., -1, None], -torch.inf).softmax(-1)

    return varying(module(forward), randn(4, 50).half(), randn(100, 50).half())


def case_half_scaled_to_bytes():
    """Each of the 256 levels of a float16 image comes back as PyTorch's byte."""
    return varying(module(lambda self, x: (x * 255).to(torch.uint8)), rand(4).half(), (torch.arange(256) / 255).half())


# Files that kill the runtime, or do not load


def case_lstm_on_empty_selection():
    """When no row passes the threshold the result is empty, and the process lives."""

    def forward(self, x, score):
        return self.lstm(x[score > 0.5])[0]

    x = randn(3, 2, 4)
    return varying(
        module(forward, lstm=nn.LSTM(4, 5, batch_first=True)), (x, tensor([0.9, 0.1, 0.8])), (x, torch.zeros(3))
    )


def case_output_axes_named_like_the_input():
    """An upscaler's script calls the output's axes height and width too. The file runs all the same."""

    def forward(self, x):
        y = F.pixel_shuffle(self.up(x + self.mix(x * 2 - 1).tanh()), 2)
        return y, (y.clamp(0, 1) * 255).round()

    axes = {name: {0: "batch", 2: "height", 3: "width"} for name in ("x", "y", "bytes")}
    model = module(forward, mix=nn.Conv2d(3, 3, 3, 1, 1), up=nn.Conv2d(3, 12, 3, 1, 1))
    options = {"input_names": ["x"], "output_names": ["y", "bytes"], "dynamic_axes": axes}
    return Case(model, [(randn(1, 3, 16, 16),), (randn(2, 3, 9, 5),)], options, atol=1.001)


def case_bad_constant_in_untaken_branch():
    """A constant index out of range in a branch that is not taken leaves the file usable."""

    def forward(self, x):
        if x.size(0) > 5:
            return x + self.embed(torch.tensor([9]))
        return x

    return refusable(scripted(forward, embed=nn.Embedding(3, 4)), randn(2, 4), randn(3, 4))


# Calls that do more than the graph of forward shows


def case_hook_on_script_module():
    """Calling a script module runs its forward hooks, so the file does too."""

    def doubled(module, inputs: tuple[Tensor], output: Tensor):
        return output * 2

    model = nn.Linear(8, 2).eval()
    model.register_forward_hook(doubled)
    return varying(torch.jit.script(model), randn(2, 8), randn(3, 8))


def case_custom_operator_writes_an_argument():
    """A custom operator's write to its second argument reaches the file, or the export is refused."""

    @torch.library.custom_op("defaults::add_relu", mutates_args=("residual",))
    def add_relu(x: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
        return residual.add_(x).relu()

    def forward(self, x):
        residual = x.sin()
        return torch.ops.defaults.add_relu(x, residual) + residual

    case = refusable(module(forward), randn(2, 4), randn(3, 4))
    case.options["custom_symbolics"] = {"defaults::add_relu": lambda g, x, r: g.op("Relu", g.op("Add", x, r))}
    return case
