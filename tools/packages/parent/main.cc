#include <tsonnx/export.h>

#include <iostream>

#if __has_include("lib/ir/graph.h")
#error "tsonnx's private headers are on its parent's include path"
#endif

// With -Werror, the unused parameters stop the build if tsonnx's warning flags reach its parent.
int main(int argc, char** argv) {
  torch::jit::Module module("Doubler");
  module.define("def forward(self, x):\n  return x + x\n");
  const auto model = tsonnx::Export(module, {.inputs = {tsonnx::Input::Spec("x:float32[n]")}});
  const absl::Status status = model.ok() ? model->Save("parent.onnx") : model.status();
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
