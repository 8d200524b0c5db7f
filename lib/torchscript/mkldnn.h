#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <memory>

namespace tsonnx::torchscript {

// optimize_for_inference moves convolutions, and what follows them, to MKL-DNN's tensors and operators. Gives a copy
// with ATen's in their place, or the graph itself if it has none.
std::shared_ptr<torch::jit::Graph> WithoutMkldnn(std::shared_ptr<torch::jit::Graph> graph);

}  // namespace tsonnx::torchscript
