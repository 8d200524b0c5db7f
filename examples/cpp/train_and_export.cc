// From C++ to ONNX with no Python: a model trained here, a scripted method with a custom symbolic and pass, and an
// archive that gains pre-processing and a rewrite, and loses its head.

#include <torch/csrc/jit/serialization/import.h>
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

void WriteArchive(const std::string& path) {
  torch::jit::Module classifier("Classifier");
  torch::jit::Module encoder("Encoder", classifier._ivalue()->compilation_unit());
  encoder.register_parameter("filters", torch::randn({4, 3, 3, 3}), /*is_buffer=*/false);
  encoder.define("def forward(self, x):\n  return torch.silu(torch.conv2d(x, self.filters)).mean([2, 3])\n");
  classifier.register_module("encoder", encoder);
  classifier.register_parameter("head", torch::randn({4, 10}), /*is_buffer=*/false);
  classifier.define("def forward(self, x):\n  return self.encoder.forward(x) @ self.head\n");
  classifier.save(path);
}

// x * sigmoid(x)  =>  x / (1 + exp(-x))
void DivideInPlaceOfSilu(custom::Graph& graph) {
  for (const custom::Match& match : graph.Find("Mul(x, Sigmoid(x))")) {
    const custom::Value& x = match.values.at("x");
    const custom::Value one = graph.Constant(at::scalar_tensor(1, x.dtype()));
    graph.Replace(match.result, graph.Op("Div", {x, graph.Op("Add", {one, graph.Op("Exp", {graph.Op("Neg", {x})})})}));
  }
}

absl::Status ExportArchiveForPixels(const std::string& path) {
  const torch::jit::Module classifier = torch::jit::load(path);
  const torch::jit::Module encoder = classifier.attr("encoder").toModule();  // without the head
  const auto forward = [&](const std::vector<at::Tensor>& inputs) {
    const at::Tensor image = inputs[0].permute({0, 3, 1, 2}).to(at::kFloat) / 255;
    return std::vector{tsonnx::CallScript(encoder, {image}).toTensor()};
  };
  return VerifyAndSave(tsonnx::Trace(forward, {.inputs = {torch::randint(256, {2, 8, 8, 3}, at::kByte)},
                                               .input_names = {"pixels"},
                                               .dynamic_axes = {{"pixels", {{0, "batch"}}}},
                                               .rewrites = {{"silu", DivideInPlaceOfSilu}}}),
                       "encoder.onnx");
}

}  // namespace

int main() {
  absl::Status status = ExportTrainedModule();
  status.Update(ExportWithExtensions());
  WriteArchive("classifier.pt");
  status.Update(ExportArchiveForPixels("classifier.pt"));
  const tsonnx::ExportOptions headless{.inputs = {tsonnx::Input::Spec("float32[batch,3,8,8]")}, .cut_at = "encoder"};
  status.Update(VerifyAndSave(tsonnx::Export("classifier.pt", headless), "features.onnx"));
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
