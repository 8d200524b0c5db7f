#pragma once

#include <torch/csrc/jit/serialization/source_range_serialization.h>

#include <memory>
#include <string>

namespace tsonnx::torchscript {

// Leads from an archive's printed code to the source that it was printed from, given the code's .debug_pkl record.
// libtorch does not export its own.
std::shared_ptr<torch::jit::SourceRangeUnpickler> SourceMapFrom(std::string pickle);

}  // namespace tsonnx::torchscript
