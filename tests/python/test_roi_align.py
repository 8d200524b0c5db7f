"""roi_align at the opsets where it becomes a Loop."""

import pytest
import torch
from torchvision import ops

import tsonnx
from support import exported, op_types, run


def regions(images, count, dtype):
    """On an image of 20 by 18. Some reach past its border, and some are empty or inverted."""
    corner = torch.rand(count, 2) * 26 - 5
    boxes = torch.cat([corner, corner - 1 + torch.rand(count, 2) * 16], 1)
    rois = torch.cat([torch.randint(images, (count, 1)), boxes], 1)
    return torch.randn(images, 3, 10, 9, dtype=dtype), rois.to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("sampling_ratio", [-1, 2])
@pytest.mark.parametrize(("opset", "aligned"), [(11, True), (22, True), (23, False)])
def test_matches_torchvision(opset, aligned, sampling_ratio, dtype):
    def pool(x, rois):
        return ops.roi_align(x, rois, (2, 3), 0.5, sampling_ratio, aligned)

    torch.manual_seed(0)
    axes = {"x": [0, 2, 3], "rois": [0]}
    proto = exported(pool, regions(2, 5, dtype), input_names=list(axes), dynamic_axes=axes, opset_version=opset)
    assert "RoiAlign" not in op_types(proto)
    for x, rois in (regions(3, 60, dtype), regions(1, 1, dtype), regions(1, 0, dtype)):
        torch.testing.assert_close(run(proto, x=x, rois=rois)[0], pool(x, rois), rtol=1e-4, atol=1e-4)


def test_roi_pool_names_the_last_opset_that_runs():
    with pytest.raises(tsonnx.ExportError, match="opset 21 or older"):
        exported(lambda x, rois: ops.roi_pool(x, rois, 2), regions(1, 2, torch.float32), opset_version=22)
