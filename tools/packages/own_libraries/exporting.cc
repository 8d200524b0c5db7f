#include <tsonnx/export.h>

#include <sstream>
#include <stdexcept>
#include <string>

std::string ExportDoubler() {
  torch::jit::Module module("Doubler");
  module.define("def forward(self, x):\n  return x + x\n");
  const auto model = tsonnx::Export(module, {.inputs = {tsonnx::Input::Spec("x:float32[n]")}});
  std::ostringstream bytes;
  const absl::Status status = model.ok() ? model->Write(bytes) : model.status();
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
  return std::move(bytes).str();
}
