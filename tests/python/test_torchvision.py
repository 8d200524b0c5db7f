"""torchvision's operators, whose schemas exist only once its library is loaded."""

from collections.abc import Callable

import pytest
import torch
from torch import Tensor
from torchvision import models, ops

from support import exported, run


def assert_matches(function: Callable[..., Tensor], inputs: list[tuple[Tensor, ...]]) -> None:
    """Exports from the first inputs with every leading axis dynamic, then compares on all of them."""
    names = [f"x{i}" for i in range(len(inputs[0]))]
    proto = exported(function, inputs[0], input_names=names, dynamic_axes={name: [0] for name in names})
    for args in inputs:
        (result,) = run(proto, **dict(zip(names, args, strict=True)))
        torch.testing.assert_close(result, function(*args), rtol=1e-4, atol=1e-4)


def boxes(count: int) -> Tensor:
    """Boxes on an image of 20 by 20, some of which reach past its border."""
    corner = torch.rand(count, 2) * 20 - 3
    return torch.cat([corner, corner + 0.5 + torch.rand(count, 2) * 12], 1)


def regions(images: int, count: int) -> tuple[Tensor, Tensor]:
    return torch.randn(images, 12, 10, 9), torch.cat([torch.randint(images, (count, 1)), boxes(count)], 1)


def test_nms_keeps_ties_in_order_and_inverted_boxes() -> None:
    inputs: list[tuple[Tensor, ...]] = [(boxes(n), torch.randn(n)) for n in (30, 1, 0)]
    inputs += [(boxes(40), torch.randint(3, (40,)).float()), (boxes(20)[:, [2, 1, 0, 3]], torch.randn(20))]
    assert_matches(lambda found, scores: ops.nms(found, scores, 0.2), inputs)


@pytest.mark.parametrize(
    "pool",
    [
        lambda x, rois: ops.roi_align(x, rois, (2, 3), 0.5),
        lambda x, rois: ops.roi_align(x, rois, (2, 3), 0.5, sampling_ratio=2, aligned=True),
        lambda x, rois: ops.roi_pool(x, rois, (2, 3), 0.5),
        lambda x, rois: ops.ps_roi_align(x, rois, (2, 3), 0.5),
        lambda x, rois: ops.ps_roi_pool(x, rois, (2, 3), 0.5),
    ],
    ids=["roi_align", "roi_align_aligned", "roi_pool", "ps_roi_align", "ps_roi_pool"],
)
def test_regions_are_pooled(pool: Callable[..., Tensor]) -> None:
    assert_matches(pool, [regions(2, 5), regions(3, 40), regions(1, 0)])


@pytest.mark.parametrize("masked", [False, True])
def test_deformable_convolution(masked: bool) -> None:
    weight, bias = torch.randn(6, 2, 3, 2), torch.randn(6)

    def convolve(x: Tensor, offset: Tensor, mask: Tensor) -> Tensor:
        result: Tensor = ops.deform_conv2d(x, offset, weight, bias, (2, 1), (1, 0), (1, 2), mask if masked else None)
        return result

    shapes = [(4, 7, 6), (24, 4, 4), (12, 4, 4)]
    assert_matches(convolve, [tuple(torch.randn(n, *shape) for shape in shapes) for n in (2, 3)])


def test_a_detector_takes_images_of_any_size_but_slivers():
    sizes = {"min_size": 96, "max_size": 128, "rpn_post_nms_top_n_test": 6, "num_classes": 3}
    detector = models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(weights_backbone=None, **sizes).eval()
    proto = exported(lambda x: detector([x])[0]["boxes"], torch.rand(3, 96, 120), dynamic_axes={"x": [1, 2]})
    image = torch.rand(3, 100, 80)
    assert run(proto, x=image)[0].shape == detector([image])[0]["boxes"].shape
    with pytest.raises(Exception, match="scale of a feature map"):
        run(proto, x=torch.rand(3, 1, 120))
