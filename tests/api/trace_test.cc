#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/rnn.h>
#include <torch/nn/modules/transformerlayer.h>
#include <torch/nn/modules/upsampling.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>

#include <future>
#include <span>
#include <sstream>

namespace tsonnx {
namespace {

namespace nn = torch::nn;
using at::Tensor;
using ::testing::HasSubstr;
using Function = std::function<Tensor(Tensor)>;
using Shapes = std::vector<std::vector<int64_t>>;

// The first shape is the example's, and the axes on which the shapes differ are dynamic.
absl::StatusOr<Model> Traced(const Function& function, const Shapes& shapes, ExportOptions options = {},
                             const std::shared_ptr<nn::Module>& module = std::make_shared<nn::Module>()) {
  if (options.inputs.empty()) options.inputs = {at::randn(shapes[0])};
  for (const auto& shape : shapes) {
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] != shapes[0][axis]) options.dynamic_axes["input"][axis] = std::string(1, "nhwd"[axis]);
    }
  }
  return Trace(module, [function](const std::vector<Tensor>& x) { return std::vector{function(x[0])}; }, options);
}

testing::AssertionResult IsRight(const absl::StatusOr<Model>& model, const Shapes& shapes) {
  if (!model.ok()) return testing::AssertionFailure() << model.status().message();
  VerifyOptions options;
  for (const auto& shape : shapes) options.inputs.push_back({at::randn(shape)});
  const absl::StatusOr<Report> report = Verify(*model, options);
  if (!report.ok()) return testing::AssertionFailure() << report.status().message();
  if (!report->agrees()) return testing::AssertionFailure() << Format(report->mismatches.front(), "error");
  return testing::AssertionSuccess();
}

testing::AssertionResult IsRight(const Function& function, const Shapes& shapes,
                                 const std::shared_ptr<nn::Module>& module = std::make_shared<nn::Module>()) {
  return IsRight(Traced(function, shapes, {}, module), shapes);
}

std::string ErrorOf(const Function& function, const Shapes& shapes, const ExportOptions& options = {}) {
  return std::string(Traced(function, shapes, options).status().message());
}

class Tracing : public testing::Test {
  void SetUp() override { at::manual_seed(0); }
};

TEST_F(Tracing, FollowsTheSizesInLibtorchsLayers) {
  nn::TransformerEncoderLayer encoder(nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(16));
  EXPECT_TRUE(IsRight([&](const Tensor& x) { return encoder(x); }, {{6, 1, 8}, {20, 7, 8}, {1, 2, 8}}, encoder.ptr()));
  nn::Upsample upsample(nn::UpsampleOptions().scale_factor(std::vector<double>{2, 2}).mode(torch::kNearest));
  EXPECT_TRUE(IsRight([&](const Tensor& x) { return upsample(x); }, {{2, 4, 8, 8}, {5, 4, 17, 30}}));
  nn::LSTMCell cell(4, 5);
  EXPECT_TRUE(IsRight([&](const Tensor& x) { return std::get<0>(cell(x)); }, {{2, 4}, {9, 4}}, cell.ptr()));
  nn::TransformerDecoderLayer decoder(nn::TransformerDecoderLayerOptions(8, 2).dim_feedforward(16));
  EXPECT_TRUE(IsRight([&](const Tensor& x) { return decoder(x, x.sin()); }, {{3, 2, 8}, {3, 5, 8}}, decoder.ptr()));
}

TEST_F(Tracing, FitsIntegersToTheAxes) {
  EXPECT_TRUE(IsRight([](const Tensor& x) { return x.view({x.size(0), -1}) / x.size(1); }, {{2, 3, 4}, {5, 7, 4}}));
  EXPECT_TRUE(
      IsRight([](const Tensor& x) { return x.narrow(0, 0, (x.size(0) + 1) / 2) / std::sqrt(x.size(0)); }, {{4}, {51}}));
  nn::Conv2d conv(nn::Conv2dOptions(2, 3, 3).stride(2).padding(1));
  const auto to_tokens = [&](Tensor x) {
    x = conv(x);
    return x.view({x.size(0), 3, x.size(2) * x.size(3)});
  };
  EXPECT_TRUE(IsRight(to_tokens, {{1, 2, 8, 8}, {3, 2, 13, 22}}, conv.ptr()));
}

TEST_F(Tracing, FitsIntegersToSizesThatDependOnContents) {
  const auto mean_of_positives = [](Tensor x) {
    x = x.masked_select(x > 0);
    return x.sum() / x.size(0);
  };
  EXPECT_TRUE(IsRight(mean_of_positives, {{4, 6}, {4, 6}, {4, 6}}));
}

TEST_F(Tracing, TakesACopyThatOnlySomeSizesMake) {
  EXPECT_TRUE(IsRight([](const Tensor& x) { return x.t().contiguous().view({-1}); }, {{1, 3}, {4, 3}}));
  const auto writes_to_the_copy = [](const Tensor& x) { return x.t().contiguous().add_(1).t() + x; };
  EXPECT_TRUE(IsRight(writes_to_the_copy, {{2, 3}}));
  EXPECT_THAT(ErrorOf(writes_to_the_copy, {{2, 3}, {4, 3}}), HasSubstr("share memory"));
}

TEST_F(Tracing, TakesConstantsThatTheCodeFillsByHand) {
  const auto normalize = [](const Tensor& x) {
    std::vector<float> mean = {1, 2, 3};
    return (x - at::from_blob(mean.data(), {3})) / torch::tensor(std::vector<float>{4, 5, 6});
  };
  EXPECT_TRUE(IsRight(normalize, {{2, 3}, {9, 3}}));
}

TEST_F(Tracing, RefusesBranchesAndLoopsOnADynamicAxis) {
  const auto far_branch = [](const Tensor& x) { return x.size(0) > 2000 ? x * 2 : x + 1; };
  EXPECT_THAT(ErrorOf(far_branch, {{2, 3}, {5, 3}}), HasSubstr("size of 'n', and what it does next differs at n=4099"));
  EXPECT_TRUE(IsRight(Traced(far_branch, {{2, 3}, {5, 3}}, {.axis_ranges = {{"n", {1, 2000}}}}), {{2000, 3}}));
  EXPECT_THAT(ErrorOf(far_branch, {{2, 3}, {5, 3}}, {.axis_ranges = {{"n", {1, 2001}}}}), HasSubstr("at n=2001"));
  const auto in_batches = [](const Tensor& x) {
    std::vector<Tensor> results;
    for (int64_t i = 0; i < x.size(0); i += 32) results.push_back(x.slice(0, i, i + 32).cumsum(0));
    return at::cat(results);
  };
  EXPECT_THAT(ErrorOf(in_batches, {{4}, {100}}), HasSubstr("differs at n="));
  EXPECT_THAT(ErrorOf([](const Tensor& x) { return x * (x.size(0) % 3); }, {{4}, {5}}), HasSubstr("differs at n="));
}

TEST_F(Tracing, NeverDividesByASizeOfZero) {
  EXPECT_TRUE(IsRight([](const Tensor& x) { return x.view({-1, x.numel() / x.size(0)}); }, {{2, 3, 2}, {5, 3, 2}}));
}

TEST_F(Tracing, RefusesWhatNoOperatorShows) {
  const auto own_kernel = [](const Tensor& x) {
    const Tensor y = at::empty_like(x);
    for (int64_t i = 0; i < x.numel(); ++i) y.data_ptr<float>()[i] = std::max(0.F, x.data_ptr<float>()[i]);
    return y + x;
  };
  EXPECT_THAT(ErrorOf(own_kernel, {{2, 6}}), HasSubstr("data_ptr"));
  const auto edit = [](Tensor x) {
    x = x.sin();
    x.data_ptr<float>()[0] = 5;
    return x;
  };
  EXPECT_THAT(ErrorOf(edit, {{6}}), HasSubstr("data_ptr"));
  Tensor level = at::zeros({4});
  EXPECT_THAT(ErrorOf([&](const Tensor& x) { return level = level * 0.5 + x; }, {{4}}), HasSubstr("state"));
  const Tensor total = at::zeros({4});
  EXPECT_THAT(ErrorOf([&](const Tensor& x) { return total.add_(x) * 2; }, {{4}}), HasSubstr("next"));
  EXPECT_FALSE(total.any().item<bool>());
}

TEST_F(Tracing, RefusesWhatTheExampleOrRandomNumbersWouldHide) {
  const auto rectified_by_hand = [](const Tensor& x) {
    Tensor y = x.clone();
    for (float& element : std::span(y.data_ptr<float>(), y.numel())) element = std::max(0.F, element);
    return y;
  };
  EXPECT_THAT(ErrorOf(rectified_by_hand, {{6}}, {.inputs = {at::rand({6})}}), HasSubstr("data_ptr"));
  EXPECT_THAT(ErrorOf([&](const Tensor& x) { return rectified_by_hand(x) + at::randn({6}); }, {{6}}),
              HasSubstr("data_ptr"));
  const auto by_first = [](const Tensor& x) { return x * *x.data_ptr<int64_t>(); };
  EXPECT_THAT(ErrorOf(by_first, {{1}}, {.inputs = {at::full({1}, 3)}}), HasSubstr("data_ptr"));
  Tensor level = at::zeros({4});
  EXPECT_THAT(ErrorOf([&](const Tensor& x) { return (level = level * 0.5 + x) + at::randn({4}); }, {{4}}),
              HasSubstr("state"));
  const auto seeded = [](const Tensor& x) {
    at::manual_seed(1);
    return x * at::randn({4});
  };
  EXPECT_THAT(ErrorOf(seeded, {{4}}), HasSubstr("seeds"));
}

TEST_F(Tracing, KeepsWeightsThatTheFirstCallDraws) {
  Tensor weight;
  const auto projected = [&](const Tensor& x) {
    if (!weight.defined()) weight = at::randn({4, 4});
    return x.matmul(weight);
  };
  EXPECT_TRUE(IsRight(projected, {{2, 4}, {5, 4}}));
}

TEST_F(Tracing, RefusesCodeThatWritesItsWeightsInTheFirstCall) {
  const Tensor weight = at::zeros({4, 4});
  bool is_ready = false;
  const auto projected = [&](const Tensor& x) {
    return x.matmul(std::exchange(is_ready, true) ? weight : weight.normal_());
  };
  EXPECT_THAT(ErrorOf(projected, {{2, 4}}), HasSubstr("call it once"));
}

TEST_F(Tracing, TakesAttentionToWhichOtherValuesBringNaN) {
  nn::TransformerEncoderLayer encoder(nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(16));
  const auto of_roots = [&](const Tensor& x) { return encoder(x.sqrt()); };
  EXPECT_TRUE(Traced(of_roots, {{3, 2, 8}}, {.inputs = {at::rand({3, 2, 8})}}, encoder.ptr()).ok());
}

TEST_F(Tracing, TakesATableThatTheCodeKeepsForTheLastSize) {
  Tensor table = at::zeros({0});
  const auto positioned = [&](const Tensor& x) {
    if (table.size(0) != x.size(0)) table = at::arange(x.size(0)).sin();
    return x + table;
  };
  EXPECT_TRUE(IsRight(positioned, {{16}, {9}}));
}

TEST_F(Tracing, FollowsDataAndUndoesSetData) {
  const auto clamped = [](const Tensor& x) {
    Tensor y = x * 50;
    y.data().clamp_(-6, 6);
    return y + x.data();
  };
  EXPECT_TRUE(IsRight(clamped, {{4}, {9}}));
  const Tensor weight = at::ones({4});
  const auto decaying = [&](const Tensor& x) {
    weight.set_data(weight * 0.5);
    return x * weight;
  };
  EXPECT_THAT(ErrorOf(decaying, {{4}}), HasSubstr("set_data"));
  EXPECT_TRUE(weight.equal(at::ones({4})));
}

TEST_F(Tracing, FollowsTheSizeOfEverySelection) {
  const auto by_count = [](const Tensor& x) { return x.sum() / at::where(x > 3.5)[0].size(0); };
  const auto model = Traced(by_count, {{8}}, {.inputs = {at::arange(8.0)}});
  EXPECT_TRUE(Verify(*model, {.inputs = {{at::arange(8.0) + 2}}})->agrees());
  const auto unless_empty = [](const Tensor& x) { return at::nonzero(x > 0).size(0) == 0 ? -x : x * 2; };
  EXPECT_THAT(ErrorOf(unless_empty, {{32}}), HasSubstr("contents"));
}

TEST_F(Tracing, RefusesABranchOnWhatAScriptGives) {
  torch::jit::Module script("Script");
  script.define("def forward(self, x):\n  return x[x > 0], x if bool(x.max() > 1e4) else None\n");
  EXPECT_THAT(
      ErrorOf([&](const Tensor& x) { return CallScript(script, {x}).toTupleRef().elements()[0].toTensor(); }, {{32}}),
      HasSubstr("None"));
  torch::jit::Module selection("Selection");
  selection.define("def forward(self, x):\n  return x[x > 0]\n");
  const auto selected = [&](const Tensor& x) { return CallScript(selection, {x}).toTensor(); };
  EXPECT_TRUE(IsRight(selected, {{32}}));
  EXPECT_THAT(ErrorOf([&](const Tensor& x) { return selected(x - 1e6); }, {{32}}), HasSubstr("needs an example"));
  EXPECT_THAT(ErrorOf([&](const Tensor& x) { return selected(x).size(0) == 0 ? x.sum() : selected(x).mean(); }, {{32}}),
              HasSubstr("contents"));
}

TEST_F(Tracing, FindsABranchOnTwoAxesAndOneBelowTheCodesOwnLimit) {
  const auto by_area = [](const Tensor& x) { return x.numel() > 4096 ? x.sin() : x.cos(); };
  EXPECT_THAT(ErrorOf(by_area, {{16, 16}, {9, 9}}, {.axis_ranges = {{"n", {1, 128}}, {"h", {1, 128}}}}),
              HasSubstr("differs"));
  const auto limited = [](const Tensor& x) {
    TORCH_CHECK(x.size(0) <= 512);
    return x.size(0) > 256 ? x.sin() : x.cos();
  };
  EXPECT_THAT(ErrorOf(limited, {{16, 64}, {9, 64}}), HasSubstr("differs"));
}

TEST_F(Tracing, RefusesOrChecksWhatItemReads) {
  const auto by_item = [](const Tensor& x) { return x / x.max().item<float>(); };
  EXPECT_THAT(ErrorOf(by_item, {{2, 3}}), HasSubstr("item()"));
  EXPECT_THAT(ErrorOf([](const Tensor& x) { return (x.sum() > 0).item<bool>() ? x : -x; }, {{6}}), HasSubstr("item()"));
  EXPECT_EQ(Traced(by_item, {{2, 3}}, {.allow_baked = true})->warnings().size(), 1);
  const Tensor weight = at::rand({5000});
  EXPECT_TRUE(IsRight([&](const Tensor& x) { return x * weight.sum().item<float>(); }, {{2}, {3}}));
}

TEST_F(Tracing, TakesRandomOperatorsAndPluginsWithDynamicAxes) {
  EXPECT_TRUE(Traced([](const Tensor& x) { return x + at::randn({x.size(0), 1}); }, {{2, 3}, {4, 3}}).ok());
  ExportOptions options;
  options.symbolics["aten::tanh"] = [](custom::Builder& graph, const std::vector<custom::Argument>& arguments) {
    const custom::Value result = graph.Op("vendor::Tanh", {std::get<custom::Value>(arguments[0])});
    graph.SetType(result, std::get<custom::Value>(arguments[0]));
    return std::vector{result};
  };
  EXPECT_TRUE(Traced([](const Tensor& x) { return x.tanh().view({x.size(0), 3, 1}); }, {{2, 3}, {4, 3}}, options).ok());
}

TEST_F(Tracing, KeepsTheControlFlowOfAScript) {
  torch::jit::Module script("Script");
  script.register_parameter("gain", at::rand({4}), /*is_buffer=*/false);
  script.define("def forward(self, x, k: int = 3):\n  if x.size(0) > 64:\n    x = x * k\n  return x, x * self.gain\n");
  const auto through = [&](const Tensor& x) {
    return CallScript(script, {x * 2}).toTupleRef().elements()[1].toTensor() + 1;
  };
  EXPECT_TRUE(IsRight(through, {{2, 4}, {70, 4}}));
  EXPECT_EQ(through(at::zeros({1, 4})).sum().item<float>(), 4);
  const auto plainly = [&](const Tensor& x) { return script.forward({x}).toTupleRef().elements()[1].toTensor(); };
  EXPECT_THAT(ErrorOf(plainly, {{2, 4}, {70, 4}}), HasSubstr("CallScript"));
}

TEST_F(Tracing, NamesTheModuleOfARefusal) {
  const auto root = std::make_shared<nn::Module>();
  auto head = root->register_module("head", nn::Sequential(nn::Linear(3, 3), nn::Linear(3, 3)));
  const auto spectrum = [&](const Tensor& x) {
    return head->at<nn::LinearImpl>(1).forward(at::linalg_eigvals(head->at<nn::LinearImpl>(0).forward(x)).abs());
  };
  const std::vector<Diagnostic> errors = Diagnostics(Traced(spectrum, {{3, 3}}, {}, root).status());
  ASSERT_EQ(errors.size(), 1);
  EXPECT_EQ(errors[0].op, "aten::linalg_eigvals");
  EXPECT_EQ(errors[0].module_path, "head");
  EXPECT_THAT(ErrorOf([](const Tensor& x) { return x.view({7}); }, {{2}}), HasSubstr("fails on the examples"));
}

TEST_F(Tracing, RefusesToGuessWhereAModuleEnds) {
  EXPECT_THAT(ErrorOf([](const Tensor& x) { return x.sin(); }, {{2}}, {.cut_at = "body"}), HasSubstr("callable"));
}

TEST_F(Tracing, GivesOneFileOnSeveralThreadsAndLeavesTheMode) {
  nn::Sequential net(nn::Linear(3, 3), nn::BatchNorm1d(3));
  const ExportOptions options{.inputs = {at::rand({2, 3})}};
  const auto bytes = [&] {
    const Model model =
        Traced([&](const Tensor& x) { return net->forward(x); }, {{2, 3}, {4, 3}}, options, net.ptr()).value();
    EXPECT_EQ(model.ToProto()->graph().initializer(0).name(), "0.weight");
    std::ostringstream stream;
    EXPECT_TRUE(model.Write(stream).ok());
    return stream.str();
  };
  std::vector<std::future<std::string>> results(6);
  for (auto& result : results) result = std::async(std::launch::async, bytes);
  for (auto& result : results) EXPECT_EQ(result.get(), bytes());
  EXPECT_TRUE(net->is_training() && net[1]->is_training());
}

}  // namespace
}  // namespace tsonnx
