"""A trace holds as many pieces of a split as the example gave, so the file must fail at any other number."""

import pytest
import torch
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

from support import exported, run


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("cut", "fitting", "others"),
    [
        (lambda x: x.chunk(3), [2, 4], [1, 7]),
        (lambda x: x.split(2), [3, 4], [2, 7]),
        (lambda x: x.split(10), [1, 10], [11]),
        (lambda x: x.unbind(), [4], [3, 7]),
        (lambda x: x.tensor_split(x.size(0)), [4], [3, 7]),
    ],
)
@pytest.mark.parametrize("opset", [11, 20])
def test_another_number_of_pieces_fails(cut, fitting, others, opset):
    example = (torch.ones(4, 2),)
    traced = torch.jit.trace(lambda x: tuple(cut(x)), example)
    proto = exported(traced, example, input_names=["x"], dynamic_axes={"x": [0]}, opset_version=opset)
    for rows in fitting:
        x = torch.randn(rows, 2)
        torch.testing.assert_close(run(proto, x=x), list(cut(x)))
    for rows in others:
        with pytest.raises((Fail, InvalidArgument), match=r"Split|Gather"):
            run(proto, x=torch.ones(rows, 2))
