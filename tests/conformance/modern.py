"""The habits of today's PyTorch, which torch.export can follow. Each docstring says what is right."""

import torch
from torch import nn, rand, randn, tensor
from torch.export import Dim

from case import Case
from helpers import module, varying


def case_dynamic_shapes_with_dim():
    """dynamic_shapes declares the same axes as dynamic_axes does."""
    return Case(nn.Linear(4, 2).eval(), [(randn(2, 4),), (randn(5, 4),)], {"dynamic_shapes": ({0: Dim("batch")},)})


def case_exported_program_uses_a_size():
    """The module of an ExportedProgram follows a dynamic size given to torch.ops.aten.reshape."""

    def forward(self, x):
        return x.reshape(x.shape[0], -1) + torch.arange(x.shape[0])[:, None]

    program = torch.export.export(module(forward), (randn(3, 2, 2),), dynamic_shapes=({0: Dim("batch")},))
    return varying(program.module(), randn(3, 2, 2), randn(5, 2, 2))


def case_module_compiled_in_place():
    """After model.compile() a module exports, as torch.compile(model) does."""
    model = module(lambda self, x: self.layer(x).relu(), layer=nn.Linear(4, 2))
    model.compile(backend="eager")
    return varying(model, randn(2, 4), randn(5, 4))


def case_torch_onnx_ops_attention():
    """torch.onnx.ops.attention is ONNX's own Attention at opset 23."""

    def forward(self, x):
        return torch.onnx.ops.attention(x, x, x, is_causal=True)[0]

    return Case(module(forward), [(randn(2, 2, 3, 8),)], {"opset_version": 23})


def case_torch_cond_early_exit():
    """torch.cond takes the side that its condition names at run time."""

    def forward(self, x):
        return torch.cond(x.mean() > 0, lambda x: x.tanh(), lambda x: self.deep(x), (x,))

    return varying(module(forward, deep=nn.Linear(3, 3)), rand(2, 3), -rand(4, 3))


def case_torch_while_loop():
    """torch.while_loop makes as many trips as its input asks for."""

    def forward(self, trips, x):
        return torch.while_loop(lambda n, x: n > 0, lambda n, x: (n - 1, x.cos() + x), (trips, x))[1]

    return varying(module(forward), (tensor(2), randn(3)), (tensor(5), randn(4)), (tensor(0), randn(2)))


def case_compiled_submodule():
    """A part of the model that is wrapped in torch.compile exports as the part itself."""

    def forward(self, x):
        return self.body(x).relu()

    return varying(module(forward, body=torch.compile(nn.Linear(3, 2), backend="eager")), randn(2, 3), randn(5, 3))


def case_mask_built_with_vmap():
    """A mask that nested vmap builds from a rule on positions follows the length."""

    def forward(self, scores):
        positions = torch.arange(scores.size(1))
        rule = torch.vmap(torch.vmap(lambda q, k: (k <= q) & (q - k < 3), (None, 0)), (0, None))
        return scores.masked_fill(~rule(positions, positions), -1e4).softmax(-1)

    return varying(module(forward), randn(2, 4, 4), randn(1, 7, 7))


def case_padding_mask_from_longest_length():
    """A padding mask as wide as the longest length, read with item(), follows the lengths."""

    def forward(self, x, lengths):
        padding = torch.arange(int(lengths.max().item()))[None] >= lengths[:, None]
        return x.masked_fill(padding[..., None], 0).sum(1)

    return varying(module(forward), (randn(2, 5, 3), tensor([5, 2])), (randn(3, 7, 3), tensor([1, 7, 4])))


def case_split_by_lengths_from_input():
    """Three lengths that come in as a tensor decide where a sequence is cut."""

    def forward(self, x, lengths):
        return torch.stack([piece.sum(0) for piece in x.split(lengths.tolist())])

    return varying(module(forward), (randn(6, 2), tensor([1, 2, 3])), (randn(9, 2), tensor([5, 3, 1])))


def case_gradient_of_mean_square():
    """The gradient of a mean square, taken inside forward, is 2x/n for the n that comes in."""

    def forward(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad(x.square().mean(), x)[0]

    return varying(module(forward), randn(3), randn(8))
