#include "tests/harness/scripts.h"

#include <ATen/ATen.h>

#include "lib/torchscript/script_program.h"

namespace tsonnx::testing {

torch::jit::Module ModuleWith(const std::string& methods) {
  torch::jit::Module module("Model");
  module.register_attribute("training", c10::BoolType::get(), false);
  module.register_parameter("weight", at::arange(1, 5, at::kFloat).view({2, 2}), /*is_buffer=*/false);
  module.register_buffer("calls", at::zeros({1}));
  module.define(methods);
  return module;
}

driver::Job JobFor(const torch::jit::Module& module, const std::string& spec) {
  return {.program = torchscript::FromModule(module, "forward", Mode::kUnspecified),
          .declaration = {.inputs = {{program::Given::Kind::kSpec, spec}}}};
}

}  // namespace tsonnx::testing
