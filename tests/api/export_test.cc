#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>
#include <torch/csrc/jit/ir/irparser.h>
#include <tsonnx/export.h>
#include <tsonnx/testing.h>
#include <tsonnx/verify.h>

#include <filesystem>
#include <future>
#include <sstream>

namespace tsonnx {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

torch::jit::Module Scripted() {
  torch::jit::Module module("Net");
  module.register_parameter("weight", at::rand({3}), /*is_buffer=*/false);
  module.define(R"(
def forward(self, x):
    assert x.size(0) < 100, "too long"
    return torch.tanh(x * self.weight)

def spectrum(self, x):
    return torch.linalg_eigvals(x)
)");
  return module;
}

ExportOptions Dynamic() { return {.inputs = {Input::Spec("float32[n=2,3]")}}; }

std::vector<std::string> OpTypes(const Model& model) {
  const onnx::ModelProto proto = model.ToProto().value();
  std::vector<std::string> types;
  for (const onnx::NodeProto& node : proto.graph().node()) types.push_back(node.op_type());
  return types;
}

TEST(Export, GivesAModelThatVerifiesAndKeepsItsAssumptions) {
  const Model model = Export(Scripted(), Dynamic()).value();
  EXPECT_THAT(OpTypes(model), ElementsAre("Mul", "Tanh"));
  EXPECT_TRUE(model.warnings().empty());
  ASSERT_EQ(model.assumptions().size(), 1);
  const Report report = Verify(model).value();
  EXPECT_TRUE(report.agrees());
  EXPECT_THAT(report.trials, ElementsAre("n=2", "n=1", "n=5", "n=4"));
}

TEST(Export, TakesAScriptInTheModeThatIsAskedFor) {
  torch::jit::Module module("Moody");
  module.register_attribute("training", c10::BoolType::get(), true);
  module.define("def forward(self, x):\n    return x.sin() if self.training else x.cos()\n");
  for (const auto& [mode, op] : {std::pair(Mode::kUnspecified, "Cos"),
                                 {Mode::kEval, "Cos"},
                                 {Mode::kTraining, "Sin"},
                                 {Mode::kPreserve, "Sin"}}) {
    const Model model = Export(module, {.inputs = {at::ones({2})}, .mode = mode}).value();
    EXPECT_THAT(OpTypes(model), ElementsAre(op));
    EXPECT_TRUE(Verify(model).value().agrees());
  }
}

TEST(Export, TakesAGraphWithExamplesAndConstants) {
  const auto graph = std::make_shared<torch::jit::Graph>();
  torch::jit::parseIR("graph(%x : Tensor, %k : float):\n  %y : Tensor = aten::mul(%x, %k)\n  return (%y)", graph.get());
  const auto input_count = [&](Input number) {
    return Export(graph, {.inputs = {at::ones({2}), std::move(number)}}).value().ToProto()->graph().input_size();
  };
  EXPECT_EQ(input_count(c10::IValue(2.0)), 2);
  EXPECT_EQ(input_count(Input::Constant(2.0)), 1);
}

TEST(Export, CarriesItsErrorsAsData) {
  const absl::Status status = Export(Scripted(), {.inputs = {at::eye(3)}, .method = "spectrum"}).status();
  ASSERT_EQ(Diagnostics(status).size(), 1);
  const Diagnostic error = Diagnostics(status).front();
  EXPECT_EQ(error.op, "aten::linalg_eigvals");
  EXPECT_EQ(error.source, "return torch.linalg_eigvals(x)");
  EXPECT_EQ(status.message(), Format(error, "error"));
}

TEST(Export, LetsNoExceptionOut) {
  ExportOptions options = Dynamic();
  options.dump = [](std::string_view, std::string_view) { throw std::runtime_error("from the callback"); };
  EXPECT_THAT(Export(Scripted(), options).status().message(), HasSubstr("from the callback"));
  EXPECT_THAT(Export("absent.pt").status().message(), HasSubstr("'absent.pt'"));
}

TEST(Export, GivesTheSameBytesOnSeveralThreads) {
  const torch::jit::Module module = Scripted();
  const auto bytes = [&] {
    std::ostringstream stream;
    EXPECT_TRUE(Export(module, Dynamic()).value().Write(stream).ok());
    return stream.str();
  };
  std::vector<std::future<std::string>> results(8);
  for (auto& result : results) result = std::async(std::launch::async, bytes);
  for (auto& result : results) EXPECT_EQ(result.get(), bytes());
}

TEST(Export, RunsCustomPasses) {
  ExportOptions options = Dynamic();
  options.passes.emplace_back([](custom::Builder& graph, const custom::Node& node) {
    return node.type == "Tanh" ? std::vector{graph.Op("vendor::FastTanh", node.inputs)} : std::vector<custom::Value>();
  });
  EXPECT_THAT(OpTypes(Export(Scripted(), options).value()), ElementsAre("Mul", "FastTanh"));
}

TEST(Export, RunsCustomSymbolicsInOneExportOnly) {
  ExportOptions options = Dynamic();
  options.custom_opsets = {{"vendor", 2}};
  options.symbolics["aten::tanh"] = [](custom::Builder& graph, const std::vector<custom::Argument>& arguments) {
    const auto& x = std::get<custom::Value>(arguments[0]);
    const custom::Value result = graph.Op("vendor::FastTanh", {x});
    graph.SetType(result, x);
    return std::vector{result};
  };
  EXPECT_THAT(OpTypes(Export(Scripted(), options).value()), ElementsAre("Mul", "FastTanh"));
  EXPECT_THAT(OpTypes(Export(Scripted(), Dynamic()).value()), ElementsAre("Mul", "Tanh"));
}

TEST(Export, RefusesAValueOutsideItsCall) {
  std::optional<custom::Value> kept;
  ExportOptions options = Dynamic();
  options.passes.emplace_back([&](custom::Builder& graph, const custom::Node& node) {
    if (!kept) kept = node.inputs.front();
    graph.Op("Identity", {kept});
    return std::vector<custom::Value>();
  });
  EXPECT_THAT(Export(Scripted(), options).status().message(),
              HasSubstr("in passes[0]: a value is used outside the call"));
  EXPECT_THROW(kept->dtype(), std::exception);
}

TEST(Export, TakesAnyMethod) {
  torch::jit::Module module = Scripted();
  module.define("def encode(self, x):\n    return x + self.weight\n");
  EXPECT_THAT(OpTypes(Export(module, {.inputs = {at::ones({3})}, .method = "encode"}).value()), ElementsAre("Add"));
}

TEST(Export, DescribesItsInputsAndOutputs) {
  const Model model = Export(Scripted(), Dynamic()).value();
  for (const std::vector<Port>& ports : {model.inputs(), model.outputs()}) {
    ASSERT_EQ(ports.size(), 1);
    EXPECT_EQ(ports[0].dtype, at::kFloat);
    EXPECT_EQ(ports[0].shape->at(0).name, "n");
    EXPECT_EQ(ports[0].shape->at(1).size, 3);
  }
  EXPECT_EQ(model.inputs()[0].name, "x");
}

TEST(Export, TakesAnArchiveFromMemoryWithItsExamples) {
  torch::jit::Module module = Scripted();
  module.store_traced_inputs("forward", {at::ones({5, 3})});
  std::ostringstream archive;
  module.save(archive);
  EXPECT_EQ(ExportFromMemory(archive.str()).value().inputs().at(0).shape->at(0).size, 5);
  const absl::Status cut = ExportFromMemory(archive.str().substr(0, 200)).status();
  EXPECT_TRUE(absl::IsDataLoss(cut));
  EXPECT_THAT(cut.message(), HasSubstr("cannot load the archive: it is truncated"));
}

TEST(Export, HasACodeForEachKindOfFailure) {
  EXPECT_TRUE(absl::IsNotFound(Export("absent.pt").status()));
  EXPECT_TRUE(absl::IsInvalidArgument(Export(Scripted(), {.inputs = {Input::Spec("float32[")}}).status()));
  EXPECT_TRUE(absl::IsUnimplemented(Export(Scripted(), {.inputs = {at::eye(3)}, .method = "spectrum"}).status()));
  const Model model = Export(Scripted(), Dynamic()).value();
  EXPECT_TRUE(absl::IsFailedPrecondition(model.Save("/absent/model.onnx")));
  EXPECT_TRUE(absl::IsCancelled(Verify(model, {.progress = [](uint64_t, uint64_t) { return false; }}).status()));
}

TEST(Export, CanBeCancelledInEveryStage) {
  std::ostringstream archive;
  Scripted().save(archive);
  const auto negate = [](const std::vector<at::Tensor>& x) { return std::vector{-x[0]}; };
  for (const std::string_view last : {"loading", "recording", "lowering", "rewriting", "checking"}) {
    const ExportOptions options{.inputs = {at::ones({2, 3})}, .progress = [&](auto stage) { return stage != last; }};
    const auto model = last == "recording" ? Trace(negate, options) : ExportFromMemory(archive.str(), options);
    EXPECT_TRUE(absl::IsCancelled(model.status())) << last;
  }
}

TEST(CheckSymbolic, TellsARightSymbolicFromAWrongOne) {
  const auto as = [](const char* type) {
    return [type](custom::Builder& graph, const std::vector<custom::Argument>& arguments) {
      return std::vector{graph.Op(type, {std::get<custom::Value>(arguments[0])})};
    };
  };
  EXPECT_EQ(CheckSymbolic("aten::sin", as("Sin"), {Input::Spec("float32[n=2,3]")}), absl::OkStatus());
  EXPECT_EQ(CheckSymbolic("aten::sin_", as("Sin"), {Input::Spec("float32[3]")}), absl::OkStatus());
  EXPECT_THAT(CheckSymbolic("aten::sin", as("Cos"), {Input::Spec("float32[3]")}).message(), HasSubstr("diverges"));
  EXPECT_FALSE(CheckSymbolic("my::absent", as("Cos"), {}).ok());
}

TEST(Save, LeavesNothingWhenInterrupted) {
  const fs::path folder = fs::path(testing::TempDir()) / ("tsonnx-interrupted-" + std::to_string(getpid()));
  fs::create_directories(folder);
  const Model model = Export(Scripted(), Dynamic()).value();
  const absl::Status status = model.Save(folder / "model.onnx", {.progress = [](uint64_t, uint64_t) { return false; }});
  EXPECT_THAT(status.message(), HasSubstr("interrupted"));
  EXPECT_TRUE(absl::IsCancelled(status) && fs::is_empty(folder));
  fs::remove_all(folder);
}

TEST(Format, KeepsUnicodeAndEscapesControls) {
  EXPECT_EQ(
      Format({.reason = "é\x1b\xc2\x9b\xff", .hint = "h", .module_path = "m", .file = "f.py", .line = 2, .source = "s"},
             "warning"),
      "warning: é\\x1b\\xc2\\x9b\\xff\n  in m (f.py:2):  s\n  hint: h");
}

}  // namespace
}  // namespace tsonnx
