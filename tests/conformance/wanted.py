"""Models and features that exporters commonly turn away. Each docstring says what is right."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn, rand, randint, randn, tensor

from helpers import deformable, has_node, module, near_identity, refusable, using, varying, volume_sampler

# Linear algebra


def case_svd_nearest_rotation():
    """The rotation nearest to a matrix does not depend on the signs that svd picks, so it has one right value."""

    def forward(self, m):
        u, _, vh = torch.linalg.svd(m)
        flip = torch.det(u @ vh)
        return (u * torch.stack([torch.ones_like(flip), torch.ones_like(flip), flip], -1)[:, None]) @ vh

    return varying(module(forward), randn(2, 3, 3), randn(5, 3, 3), randn(1, 3, 3), atol=1e-3)


def case_eigh_whitening():
    """The inverse square root of a covariance does not depend on the signs of its eigenvectors."""

    def forward(self, x):
        centred = x - x.mean(0)
        values, vectors = torch.linalg.eigh(centred.T @ centred / x.size(0) + 0.1 * torch.eye(4))
        return centred @ (vectors * values.rsqrt()) @ vectors.T

    return varying(module(forward), randn(12, 4), randn(30, 4), atol=1e-3)


def case_complex_solve_beamformer():
    """A beamformer's weights solve a complex linear system for each frequency."""

    def forward(self, spectrum, steering):
        z, d = torch.view_as_complex(spectrum), torch.view_as_complex(steering)
        w = torch.linalg.solve(z @ z.mH + torch.eye(3), d)
        return torch.view_as_real((w / (d.mH @ w)).mH @ z)

    return varying(
        module(forward), (randn(4, 3, 6, 2), randn(4, 3, 1, 2)), (randn(2, 3, 9, 2), randn(2, 3, 1, 2)), atol=1e-3
    )


# Old opsets


def case_deformable_convolution_opset_13():
    """Below opset 19 a deformable convolution can be written with gathers."""
    return using(varying(deformable(), randn(2, 4, 6, 7), randn(1, 4, 9, 5)), opset_version=13)


def case_grid_sample_volume_opset_16():
    """Below opset 20 sampling a volume can be written with gathers."""
    return using(volume_sampler(), opset_version=16)


def case_grid_sample_opset_11():
    """Below opset 16 bilinear sampling can be written with gathers."""

    def forward(self, image, grid):
        return F.grid_sample(image, grid, padding_mode="border", align_corners=True)

    return using(
        varying(module(forward), (randn(2, 1, 5, 9), randn(2, 4, 6, 2)), (randn(3, 1, 7, 4), randn(3, 4, 6, 2))),
        opset_version=11,
    )


# Sparse tensors, bits, gradients and training mode


def case_sparse_weight_product():
    """A product with a constant sparse matrix equals the product with its dense form."""

    def forward(self, x):
        return torch.sparse.mm(self.adjacency, x).relu()

    adjacency = (rand(5, 5) * (rand(5, 5) > 0.6)).to_sparse()
    return varying(module(forward, adjacency=nn.Buffer(adjacency)), randn(5, 3), randn(5, 7))


def case_sparse_matrix_from_edges():
    """A sparse matrix that is built from run-time edges and multiplied is a gather and an adding scatter."""

    def forward(self, x, edges, weights):
        return torch.sparse.mm(torch.sparse_coo_tensor(edges, weights, (x.size(0), x.size(0))), x)

    return varying(
        module(forward), (randn(4, 3), randint(4, (2, 5)), rand(5)), (randn(6, 3), randint(6, (2, 14)), rand(14))
    )


def case_float_bits_as_integers():
    """view(torch.int32) gives the bits of each float, and viewing them as floats gives them back."""

    def forward(self, x):
        return (x.view(torch.int32) & -65536).view(torch.float32)

    return varying(module(forward), randn(4), randn(9) * 1000, rtol=0, atol=0)


def case_forces_from_energy():
    """The gradient of an energy, taken inside forward, follows the input."""

    def forward(self, positions):
        with torch.enable_grad():
            positions = positions.detach().requires_grad_()
            energy = self.net(positions).sum()
            return energy.detach(), -torch.autograd.grad(energy, positions)[0]

    return varying(
        module(forward, net=nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1))), randn(4, 3), randn(7, 3)
    )


def case_training_mode_with_frozen_norm():
    """With training=PRESERVE a live batch norm uses the batch's statistics and a frozen one its stored ones."""

    def forward(self, x):
        return self.live(x) + self.frozen(x)

    model = module(forward, live=nn.BatchNorm1d(3), frozen=nn.BatchNorm1d(3)).train()
    model.frozen.eval()
    return using(
        varying(model, randn(4, 3) + 2, randn(7, 3) * 3),
        training=torch.onnx.TrainingMode.PRESERVE,
        do_constant_folding=False,
    )


def case_nested_tensor_inside_model():
    """Two sequences that pass through a nested tensor come out padded to the longer one."""

    def forward(self, a, b):
        return self.project(torch.nested.as_nested_tensor([a, b])).to_padded_tensor(0.0)

    return refusable(module(forward, project=nn.Linear(3, 2)), (randn(4, 3), randn(2, 3)), (randn(3, 3), randn(6, 3)))


# Symbolics that were written for torch.onnx


def case_function_symbolic_asks_for_rank():
    """A Function's symbolic that asks torch.onnx's symbolic_helper for its input's rank exports as written."""
    from torch.onnx import symbolic_helper

    class Normalise(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.softmax(-1)

        @staticmethod
        def symbolic(g, x):
            return g.op("Softmax", x, axis_i=symbolic_helper._get_tensor_rank(x) - 1)

    def forward(self, x):
        return Normalise.apply(x)

    return varying(module(forward), randn(2, 5), randn(3, 8))


def case_registered_symbolic_for_own_operator():
    """A symbolic registered with torch.onnx, under parse_args, exports a user's operator."""
    from torch.onnx.symbolic_helper import parse_args

    @torch.library.custom_op("reports::leak", mutates_args=())
    def leak(x: Tensor, slope: float) -> Tensor:
        return F.leaky_relu(x, slope)

    leak.register_fake(lambda x, slope: torch.empty_like(x))
    torch.onnx.register_custom_op_symbolic(
        "reports::leak", parse_args("v", "f")(lambda g, x, slope: g.op("LeakyRelu", x, alpha_f=slope)), 11
    )

    def forward(self, x):
        return leak(x, 0.3) + 1

    return varying(module(forward), randn(2, 3), randn(4, 5))


def case_registered_symbolic_replaces_builtin():
    """A symbolic registered with torch.onnx makes an inverse ONNX Runtime's com.microsoft Inverse node."""
    torch.onnx.register_custom_op_symbolic(
        "aten::linalg_inv", lambda g, x: g.op("com.microsoft::Inverse", x).setType(x.type()), 11
    )

    def forward(self, x):
        return torch.linalg.inv(x) * 2

    return varying(
        module(forward), near_identity(2, 3), near_identity(4, 3), check=has_node("Inverse", "com.microsoft")
    )


# Experts, and scripted programs


def case_experts_by_grouped_product():
    """A mixture of experts as transformers builds it by default, with one grouped product, routes at run time."""
    import transformers

    def forward(self, ids):
        return self.lm(ids, use_cache=False).last_hidden_state

    config = transformers.Qwen3MoeConfig(
        vocab_size=30,
        hidden_size=16,
        moe_intermediate_size=8,
        num_experts=4,
        num_experts_per_tok=2,
        head_dim=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        initializer_range=0.3,
    )
    return varying(module(forward, lm=transformers.Qwen3MoeModel(config)), randint(30, (2, 5)), randint(30, (3, 9)))


def case_scripted_vocabulary_lookup():
    """A scripted dict from raw ids to table rows is looked up at run time, with a default for unknown ids."""

    class Recommender(nn.Module):
        rows: dict[int, int]

        def __init__(self):
            super().__init__()
            self.rows, self.table = {907: 1, 15: 2, 40_000: 3}, nn.Embedding(4, 3)

        def forward(self, ids):
            raw: list[int] = ids.tolist()
            return self.table(torch.tensor([self.rows.get(one, 0) for one in raw]))

    return varying(torch.jit.script(Recommender().eval()), tensor([15, 907]), tensor([40_000, 3, 15, 15]))
