"""Patterns from real models that exporters tend to get wrong. Each docstring says what is right."""

import io
from typing import Optional

import torch
import torch.nn.functional as F
from torch import Tensor, nn, randn, tensor
from torch.nn.utils import rnn

from helpers import module, scripted, varying

# Writes through views, and state


def case_write_through_reshaped_view():
    """An in-place fill of a reshaped view shows in the tensor it views."""

    def forward(self, x):
        flat = x * 2
        flat.view(-1, 3).masked_fill_(self.columns, -9.0)
        return flat + 1

    return varying(module(forward, columns=tensor([False, True, False])), randn(6), randn(15))


def case_write_through_split_pieces():
    """In-place updates of the pieces from split and chunk show in the whole, and in each other."""

    def forward(self, x):
        boxes = x.clone()
        centre, extent, _ = boxes.split([2, 2, 2], dim=-1)
        centre.sigmoid_()
        extent.exp_()
        boxes.chunk(2, dim=-1)[0].mul_(8)
        return boxes, extent

    return varying(module(forward), randn(2, 5, 6), randn(3, 1, 6))


def case_buffer_carried_between_calls():
    """A buffer that one call writes and the next reads fits no stateless file, so it is refused."""

    def forward(self, x):
        self.level.mul_(0.5).add_(x)
        return self.level * 1

    x = randn(4)
    return varying(module(forward, level=nn.Buffer(torch.zeros(4))), x, x, x, may_refuse=True)


# Indexing and scattering


def case_index_put_accumulates_repeats():
    """With accumulate=True every update counts, also where an index repeats."""

    def forward(self, canvas, rows, columns, ink):
        return canvas.index_put((rows, columns), ink, accumulate=True)

    return varying(
        module(forward),
        (randn(3, 4), tensor([0, 1, 2]), tensor([3, 0, 1]), randn(3)),
        (randn(5, 2), tensor([4, 4, 1, -1, 1]), tensor([1, 1, 0, 1, 0]), randn(5)),
    )


def case_assign_by_mask_and_column():
    """Assigning by a row mask and a column number writes as many values as the mask selects."""

    def forward(self, x):
        table, chosen = x.new_ones(x.size(0), 3), x > 0
        table[chosen, 2] = x[chosen].sqrt()
        return table

    return varying(module(forward), tensor([1.0, 4, 9]), tensor([-1.0, 4, -2, 16]), tensor([-1.0, -2]))


def case_scripted_zero_dim_index_drops_axis():
    """Indexing by a zero-dimensional tensor removes that axis."""

    def forward(self, x, picks):
        return torch.cat([x[:, picks[0]], x[:, picks[1]]], dim=-1)

    return varying(scripted(forward), (randn(2, 4, 3), tensor([1, 3])), (randn(3, 6, 3), tensor([-1, 0])))


def case_scatter_reduce_without_self():
    """include_self=False ignores the old value of slots that are hit and keeps the others."""

    def forward(self, slots, index, values):
        return [slots.scatter_reduce(0, index, values, how, include_self=False) for how in ("amax", "amin", "prod")]

    return varying(
        module(forward),
        (randn(4), tensor([0, 0, 2]), randn(3)),
        (torch.full((5,), 7.0), tensor([4, 1, 4, 4, 1, 0]), -torch.rand(6)),
    )


def case_repeat_interleave_by_counts():
    """Each frame repeats by its own count, read at run time; a count may be zero."""

    def forward(self, frames, counts):
        return frames.repeat_interleave(counts, dim=-2)

    return varying(
        module(forward),
        (randn(2, 3, 4), tensor([1, 3, 2])),
        (randn(1, 5, 4), tensor([0, 2, 0, 1, 4])),
        (randn(2, 2, 4), tensor([0, 0])),
    )


def case_assign_empty_slice():
    """Assigning a slice that is empty at run time changes nothing."""

    def forward(self, memory, fresh):
        memory = memory.clone()
        memory[1, :, : fresh.size(1)] = fresh
        return memory

    return varying(module(forward), *[(randn(2, 3, 5), randn(3, n)) for n in (2, 5, 0)])


# Arithmetic and dtypes


def case_floor_division_and_remainder_signs():
    """// rounds down, % takes the divisor's sign, trunc and fmod go toward zero; integers stay exact."""

    def forward(self, a, b):
        return a // b, a % b, torch.div(a, b, rounding_mode="trunc"), a.fmod(b), a // -4

    return [
        varying(
            module(forward),
            (tensor([7, 9]), tensor([2, 3])),
            (tensor([-7, 7, -7, -6, 2**40 + 1]), tensor([2, -2, -2, 3, 3])),
        ),
        varying(
            module(forward), (tensor([7.5, 9]), tensor([2.0, 3])), (tensor([-7.5, 7.5, -0.25]), tensor([2.0, -2, -1]))
        ),
    ]


def case_atan2_on_the_axes():
    """atan2 is 0 at the origin, pi on the negative x axis and a quarter turn on the y axis."""

    def forward(self, y, x):
        return torch.atan2(y, x)

    return varying(module(forward), (randn(3), randn(3)), (tensor([0.0, 0, 0, 2, -2]), tensor([0.0, -1, 1, 0, 0])))


def case_cumsum_widens_to_int64():
    """cumsum of int32 or bool gives int64 and does not overflow."""

    def forward(self, x):
        return x.cumsum(-1), (x == 0).cumsum(-1)

    return varying(module(forward), tensor([1, 0, 2]).int(), tensor([2**30, 0, 2**30, 2**30, 0]).int())


def case_half_arange_of_dynamic_length():
    """A float16 arange over a dynamic size gives a valid file with a float16 result."""

    def forward(self, x):
        return x + (torch.arange(x.size(-1), dtype=x.dtype) + 0.5)

    return varying(module(forward), randn(2, 5).half(), randn(2, 9).half())


def case_einsum_outer_product_promotes():
    """An einsum with no summed index promotes integer and float operands."""

    def forward(self, positions, rates):
        return torch.einsum("p , r -> p r", positions, rates).cos()

    return varying(module(forward), (torch.arange(3), torch.rand(4)), (torch.arange(7), torch.rand(4)))


def case_fake_quantize_four_bits():
    """Fake quantization clamps to its own range, here -8 to 7, and rounds halves to even."""

    def forward(self, x):
        return torch.fake_quantize_per_tensor_affine(x, 0.25, 0, -8, 7)

    return varying(module(forward), randn(4), tensor([-40.0, -2.125, -0.375, 0.125, 0.625, 1.875, 3]))


# Ordering


def case_stable_sort_keeps_tie_order():
    """A stable sort keeps equal keys in their first order, ascending or descending."""

    def forward(self, x):
        return *x.sort(dim=-1, stable=True), x.argsort(dim=-1, descending=True, stable=True)

    return varying(module(forward), randn(2, 4), torch.randint(3, (3, 40)).float())


def case_argmax_takes_first_tie():
    """argmax and argmin give the first of equal extremes, along an axis or over the whole tensor."""

    def forward(self, x):
        return x.argmax(1), x.min(0).indices, x.argmin(), x.argmax(keepdim=True)

    return varying(module(forward), randn(2, 3), torch.randint(2, (4, 9)).float(), torch.zeros(3, 2))


def case_unique_inverse_has_input_shape():
    """The inverse from unique has the shape of the input, and the number of values follows the data."""

    def forward(self, x):
        return torch.unique(x, return_inverse=True, return_counts=True)

    return varying(module(forward), tensor([[5, 1, 5], [2, 1, 9]]), torch.randint(-3, 4, (4, 5)))


# Windows, resampling and norms


def case_avg_pool_ceil_mode_divisor():
    """A window that ceil_mode lets overhang counts declared padding but not the overhang."""

    def forward(self, x):
        return [F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=c) for c in (True, False)]

    return varying(module(forward), randn(1, 2, 6, 8), randn(1, 2, 7, 4), randn(1, 2, 2, 5))


def case_adaptive_avg_pool_any_size():
    """Adaptive pooling uses uneven, overlapping bins when the output does not divide the input."""
    return varying(nn.AdaptiveAvgPool2d((3, 4)), randn(1, 2, 6, 8), randn(1, 2, 7, 10), randn(1, 2, 2, 3))


def case_antialiased_resize():
    """Antialiased resizing widens the filter and renormalises it at the border."""

    def forward(self, x):
        return [F.interpolate(x, size=(4, 3), mode=m, antialias=True) for m in ("bilinear", "bicubic")]

    return varying(module(forward), randn(1, 2, 9, 11), randn(1, 2, 16, 7), randn(1, 2, 3, 8))


def case_resize_by_fractional_scale():
    """A fractional scale maps coordinates as given, unless it is recomputed or the corners are aligned."""

    def forward(self, x):
        variants = {}, {"recompute_scale_factor": True}, {"align_corners": True}
        return [F.interpolate(x, scale_factor=(1.7, 0.6), mode="bilinear", **v) for v in variants]

    return varying(module(forward), randn(1, 2, 5, 7), randn(1, 2, 8, 9), randn(1, 2, 10, 3))


def case_affine_grid_follows_input_size():
    """An affine warp takes its grid from the run-time size and pads points that fall outside."""

    def forward(self, x, theta):
        return [
            F.grid_sample(x, F.affine_grid(theta, x.shape, corners), "bilinear", padding, corners)
            for padding, corners in (("zeros", False), ("border", True), ("reflection", False))
        ]

    return varying(module(forward), (randn(2, 2, 4, 5), randn(2, 2, 3)), (randn(3, 2, 7, 3), randn(3, 2, 3)))


def case_unfold_dynamic_length():
    """Tensor.unfold gives as many windows as fit the run-time length, with the window axis last."""

    def forward(self, x):
        return x.unfold(1, 5, 3), x.unfold(-2, 2, 4)

    return varying(module(forward), randn(2, 11, 3), randn(3, 21, 3), randn(1, 5, 3))


def case_instance_norm_running_stats():
    """In eval mode instance norm uses its tracked statistics, for any batch size."""
    norm = nn.InstanceNorm1d(3, affine=True, track_running_stats=True)
    norm(randn(4, 3, 8) * 5 + 9)
    return varying(norm.eval(), randn(2, 3, 6), randn(5, 3, 4))


def case_istft_from_magnitude_and_phase():
    """istft of a spectrum built inside the model overlaps, adds and normalises any number of frames."""

    def forward(self, magnitude, phase):
        return torch.istft(magnitude.exp() * torch.exp(1j * phase), 16, hop_length=4, window=self.window)

    return varying(
        module(forward, window=nn.Buffer(torch.hann_window(16))),
        *[(randn(b, 9, frames), randn(b, 9, frames)) for b, frames in ((2, 6), (1, 13))],
    )


# Attention and recurrence


def case_attention_row_fully_masked():
    """A query that may attend to nothing gives zeros, not NaN, under a bool or a -inf mask."""

    def forward(self, q, k, allowed):
        bias = torch.zeros_like(allowed, dtype=q.dtype).masked_fill(~allowed, -torch.inf)
        return [F.scaled_dot_product_attention(q, k, k, mask) for mask in (allowed, bias)]

    return varying(
        module(forward),
        (randn(2, 2, 3, 4), randn(2, 2, 5, 4), torch.ones(3, 5).bool()),
        (randn(2, 2, 4, 4), randn(2, 2, 6, 4), torch.ones(4, 6).tril(-1).bool()),
    )


def case_multihead_attention_dynamic_length():
    """nn.MultiheadAttention works for other batch sizes and lengths than the example's."""

    def forward(self, x, blocked):
        return self.attention(x, x, x, attn_mask=blocked, need_weights=False)[0]

    return varying(
        module(forward, attention=nn.MultiheadAttention(8, 2)),
        *[(randn(n, b, 8), torch.ones(n, n).triu(1).bool()) for n, b in ((5, 3), (7, 2), (1, 1))],
    )


def case_packed_sequence_padding_value():
    """Unpacking fills past each length with padding_value and stops at the longest sequence."""

    def forward(self, x, lengths):
        steps, last = self.gru(rnn.pack_padded_sequence(x, lengths))
        return *rnn.pad_packed_sequence(steps, padding_value=-3.0), last

    return varying(
        module(forward, gru=nn.GRU(2, 3, bidirectional=True)),
        (randn(4, 3, 2), tensor([4, 2, 1])),
        (randn(7, 3, 2), tensor([5, 5, 3])),
    )


def case_lstm_with_projection():
    """An LSTM with proj_size feeds the projected state back, for any sequence length."""
    return varying(nn.LSTM(3, 5, num_layers=2, proj_size=2).eval(), randn(4, 2, 3), randn(7, 2, 3))


# Scripted control flow, containers and archives


def case_scripted_loop_fills_ragged_rows():
    """Slice writes in a loop land in a tensor whose shape and trip count come from the data."""

    def forward(self, values, lengths):
        rows, used = values.new_full([lengths.size(0), int(lengths.max())], -1.0), 0
        for i in range(lengths.size(0)):
            n = int(lengths[i])
            rows[i, :n] = values[used : used + n]
            used += n
        return rows

    return varying(scripted(forward), (randn(5), tensor([2, 3])), (randn(7), tensor([1, 0, 4, 2])))


def case_scripted_list_as_stack():
    """A list of ints grows and shrinks in a while loop that ends when the list is empty."""

    def forward(self, children):
        waiting, order = [0], torch.jit.annotate(list[int], [])
        while len(waiting) > 0:
            node = waiting.pop()
            order.append(node)
            for side in range(2):
                if int(children[node, side]) > 0:
                    waiting.append(int(children[node, side]))
        return torch.tensor(order)

    return varying(
        scripted(forward),
        tensor([[1, 2], [0, 0], [0, 0]]),
        tensor([[3, 1], [0, 4], [0, 0], [2, 0], [0, 0]]),
        tensor([[0, 0]]),
    )


def case_scripted_dict_in_and_out():
    """Dict inputs and outputs become one ONNX value per entry, in insertion order."""

    def forward(self, features: dict[str, Tensor], gain: Tensor):
        result = {"total": features["right"] - features["left"]}
        for name, feature in features.items():
            result[name] = feature * gain
        return result

    return varying(scripted(forward), *[({"right": randn(n), "left": randn(n)}, randn(())) for n in (3, 5)])


def case_scripted_early_return_of_tuple():
    """An early return of a tuple is taken when the data says so, next to a branch that only raises."""

    def forward(self, x):
        if bool(x.isnan().any()):
            raise ValueError("NaN in the input")
        if bool(x.max() <= 0):
            return x[:0], x.sum()
        return x[x > 0], x.mean()

    return varying(scripted(forward), tensor([1.0, -2, 3]), tensor([-1.0, -4]), tensor([2.0, 0, 5, 6]))


def case_scripted_optional_attribute_as_scratch():
    """An Optional attribute that is always written before it is read is no state, so it exports."""

    class Model(nn.Module):
        kept: Optional[Tensor]

        def __init__(self):
            super().__init__()
            self.kept = None

        def forward(self, x):
            self.kept = None
            if bool(x.sum() > 0):
                self.kept = x.square()
            kept = self.kept
            return -x if kept is None else x + kept

    return varying(torch.jit.script(Model().eval()), torch.rand(3), -torch.rand(4), torch.rand(2))


def case_archive_without_shapes():
    """A traced module loaded from an archive, which keeps no shapes or ranks, still exports."""

    def forward(self, x):
        left, right = self.stem(x).chunk(2, dim=1)
        return self.head(F.adaptive_avg_pool2d(left * right, 1).flatten(1)).softmax(-1)

    model = module(forward, stem=nn.Sequential(nn.Conv2d(2, 6, 3), nn.BatchNorm2d(6)), head=nn.Linear(3, 4))
    archive = io.BytesIO(torch.jit.trace(model, randn(2, 2, 6, 6)).save_to_buffer())
    return varying(torch.jit.load(archive), randn(2, 2, 6, 6), randn(3, 2, 5, 9))
