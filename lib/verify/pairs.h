#pragma once

#include <string>
#include <vector>

#include "lib/program/samples.h"

namespace tsonnx::verify {

// A tensor of PyTorch's result, as stored, beside the file's.
struct Pair {
  std::string name;
  size_t output = 0;  // its position in the file; the items of a sequence share one
  at::Tensor expected;
  at::Tensor actual;
  std::string fault;  // in place of the tensors, if one side has none
};

// In the place of an output that the file leaves out on purpose.
inline constexpr const char* kLeftOut = "left out";
inline constexpr const char* kListLeftOut = "a list, left out";

// PyTorch's nested result against the file's flat outputs.
std::vector<Pair> PairUp(const c10::IValue& expected, const std::vector<program::NamedValue>& actual);

}  // namespace tsonnx::verify
