#pragma once

#include <ATen/core/ivalue.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/lowering/signature.h"

namespace tsonnx::testing {

using Sizes = std::map<std::string, int64_t>;

// One input of a test, in the notation that matches_torch.h describes.
class InputSpec {
 public:
  explicit InputSpec(const std::string& text);

  const std::string& name() const { return argument_.name; }
  bool is_weight() const { return argument_.kind == lowering::Argument::Kind::kWeight; }
  std::string Annotation() const;  // its TorchScript type
  std::vector<std::string> AxisNames() const;

  // With sizes, every axis is static.
  lowering::Argument ToArgument(const std::optional<Sizes>& sizes) const;

  // The same for the same sizes and run; a weight is the same for all.
  c10::IValue Sample(const Sizes& sizes, int run) const;

 private:
  at::Tensor SampleTensor(const Sizes& sizes, uint64_t seed) const;

  lowering::Argument argument_;
  std::string lower_, upper_;
  std::vector<std::string> values_;
};

}  // namespace tsonnx::testing
