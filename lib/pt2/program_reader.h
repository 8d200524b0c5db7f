#pragma once

#include <tsonnx/mode.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/tape/tape_program.h"

namespace tsonnx::pt2 {

// A program from torch.export, as an archive holds it.
struct Serialized {
  std::string_view json;
  // By their paths. One that is pickled is left out. This is called once the JSON is parsed, so they can load
  // meanwhile.
  std::function<std::map<std::string, at::Tensor>()> tensors;
  std::vector<c10::IValue> examples;  // one for each leaf of the arguments, or none
};

struct ReadOptions {
  Mode mode = Mode::kUnspecified;
  // The program stands in for eager code, so it declares no inputs, and must hold for all that the user declares.
  bool replaces_eager_code = false;
};

// The tape takes the tensors and numbers among the arguments, and returns those of the result.
tape::TapeProgram::Parts ReadProgram(const Serialized& serialized, const ReadOptions& options);

}  // namespace tsonnx::pt2
