// From C++ to ONNX with no Python: a model trained here, and a scripted method with a custom symbolic and pass.

#include <torch/nn/modules/linear.h>
#include <torch/optim/sgd.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>

#include <iostream>

namespace {

namespace custom = tsonnx::custom;

absl::Status VerifyAndSave(const absl::StatusOr<tsonnx::Model>& model, const std::string& path) {
  if (!model.ok()) return model.status();
  const absl::StatusOr<tsonnx::Report> report = tsonnx::Verify(*model);
  if (!report.ok()) return report.status();
  if (!report->agrees()) return absl::InternalError(tsonnx::Format(report->mismatches.front(), "error"));
  std::cout << path << ": largest error " << report->outputs.front().max_error << '\n';
  return model->Save(path);
}

absl::Status ExportTrainedModule() {
  torch::nn::Linear net(3, 1);
  torch::optim::SGD optimizer(net->parameters(), /*lr=*/0.1);
  for (int step = 0; step < 100; ++step) {
    const at::Tensor x = torch::randn({16, 3});
    optimizer.zero_grad();
    at::mse_loss(net(x), x.sum(1, /*keepdim=*/true)).backward();
    optimizer.step();
  }
  const auto forward = [&](const std::vector<at::Tensor>& inputs) { return std::vector{net(inputs[0])}; };
  return VerifyAndSave(
      tsonnx::Trace(net.ptr(), forward,
                    {.inputs = {torch::randn({2, 3})}, .input_names = {"x"}, .dynamic_axes = {{"x", {{0, "batch"}}}}}),
      "trained.onnx");
}

absl::Status ExportWithExtensions() {
  torch::jit::Module module("Scorer");
  module.define("def score(self, x):\n  return torch.sigmoid(torch.square(x))\n");

  tsonnx::ExportOptions options{.inputs = {tsonnx::Input::Spec("x:float32[n=4]")}, .method = "score"};
  options.symbolics["aten::square"] = [](custom::Builder& graph, const std::vector<custom::Argument>& arguments) {
    const auto& x = std::get<custom::Value>(arguments[0]);
    return std::vector{graph.Op("Mul", {x, x})};
  };
  // For a runtime without Sigmoid.
  options.passes.emplace_back([](custom::Builder& graph, const custom::Node& node) -> std::vector<custom::Value> {
    if (node.type != "Sigmoid") return {};
    const custom::Value half = graph.Constant(at::scalar_tensor(0.5, node.inputs[0]->dtype()));
    const custom::Value tanh = graph.Op("Tanh", {graph.Op("Mul", {node.inputs[0], half})});
    return {graph.Op("Add", {graph.Op("Mul", {tanh, half}), half})};
  });
  return VerifyAndSave(tsonnx::Export(module, options), "scorer.onnx");
}

}  // namespace

int main() {
  absl::Status status = ExportTrainedModule();
  status.Update(ExportWithExtensions());
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
