#pragma once

#include <functional>
#include <string_view>

#include "lib/ir/builder.h"
#include "lib/ir/graph.h"
#include "lib/target/target.h"

namespace tsonnx::passes {

struct Options {
  int opset = 20;
  bool optimize = true;      // off: only what a valid file needs
  bool fold_weights = true;  // off: every weight stays as it is, under its own name
  bool stft_as_convolution = false;
  target::Target target;
  bool float16 = false;
  int weight_bits = 0;  // 8 or 4, to quantize the weights
  ir::Evaluator evaluator;
  std::function<void(std::string_view pass, const ir::Model&)> after_pass;
};

}  // namespace tsonnx::passes
