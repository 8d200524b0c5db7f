#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>

namespace tsonnx {
namespace {

using custom::Graph;
using custom::Stage;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

absl::StatusOr<Model> Rewritten(const std::string& result, const std::function<void(Graph&)>& run,
                                Stage stage = Stage::kLast, int opset = 20) {
  torch::jit::Module module("Net");
  at::manual_seed(0);
  module.register_parameter("w", at::rand({600, 600}), /*is_buffer=*/false);
  module.define("def forward(self, x):\n  return " + result + "\n");
  return Export(module,
                {.inputs = {Input::Spec("float32[n=2,1,600]")}, .opset = opset, .rewrites = {{"mine", run, stage}}});
}

std::vector<std::string> NodesOf(const Model& model) {
  const onnx::ModelProto proto = model.ToProto().value();
  std::vector<std::string> types;
  for (const onnx::NodeProto& node : proto.graph().node()) types.push_back(node.op_type());
  return types;
}

void DivideInPlaceOfSilu(Graph& graph) {
  for (const custom::Match& match : graph.Find("Mul(Sigmoid(x), x)")) {
    const custom::Value& x = match.values.at("x");
    const custom::Value one = graph.Constant(at::ones({}));
    graph.Replace(match.result, graph.Op("Div", {x, graph.Op("Add", {one, graph.Op("Exp", {graph.Op("Neg", {x})})})}));
  }
}

TEST(Rewrite, ReplacesEveryMatchAlsoWhereOneFeedsAnother) {
  for (const Stage stage : {Stage::kFirst, Stage::kLast}) {
    const Model model = Rewritten("torch.silu(torch.silu(x)) + x.sigmoid() * 2", DivideInPlaceOfSilu, stage).value();
    EXPECT_EQ(std::ranges::count(NodesOf(model), "Div"), 2);
    EXPECT_EQ(std::ranges::count(NodesOf(model), "Sigmoid"), 1);
    EXPECT_TRUE(Verify(model).value().agrees());
  }
}

TEST(Rewrite, IsNotUndoneInTheLastStage) {
  const auto wrap = [](Graph& graph) {
    const custom::Value x = graph.inputs().at(0).second;
    graph.Replace(x, graph.Op("Identity", {x}));
  };
  EXPECT_THAT(NodesOf(Rewritten("x.sin()", wrap, Stage::kFirst).value()), ElementsAre("Sin"));
  EXPECT_THAT(NodesOf(Rewritten("x.sin()", wrap).value()), ElementsAre("Identity", "Sin"));
}

TEST(Rewrite, SeesProducersUsesAndWeightsAsTheFileHasThem) {
  const auto look = [](Graph& graph) {
    const custom::Match match = graph.Find("Add(y=MatMul(x, w), x)").at(0);
    EXPECT_EQ(graph.nodes().size(), 2);
    EXPECT_EQ(graph.Producer(match.values.at("y"))->type, "MatMul");
    EXPECT_EQ(graph.Uses(match.values.at("x")).size(), 2);
    EXPECT_FALSE(graph.Producer(match.values.at("w")) || match.values.at("x").constant());
    EXPECT_TRUE(graph.outputs().at(0).second == match.result);
    graph.Replace(match.values.at("w"), graph.Constant(match.values.at("w").constant().value()));
  };
  EXPECT_TRUE(Verify(Rewritten("torch.linear(x, self.w) + x", look).value()).value().agrees());
}

TEST(Rewrite, ReachesIntoBranchesAndSpeaksAnOlderOpset) {
  const auto through_a_sum = [](Graph& graph) {
    const custom::Value x = graph.inputs().at(0).second;
    graph.Replace(x, graph.Op("ReduceSum", {x}, {{"axes", std::vector<int64_t>{1}}}));
    EXPECT_EQ(graph.Uses(x).back().type, "If");
  };
  const Model model = Rewritten("x.sin() if x.size(0) > 2 else x.cos()", through_a_sum, Stage::kLast, 12).value();
  EXPECT_TRUE(Verify(model).value().agrees());
}

TEST(Rewrite, ChangesInputsAndOutputs) {
  const auto from_bytes_to_features = [](Graph& graph) {
    const custom::Value bytes = graph.AddInput("x", at::kByte, {"n", 1, 600});
    graph.Replace(graph.inputs().at(0).second, graph.Op("Cast", {bytes}, {{"to", int64_t{1}}}));
    graph.SetOutputs({{"features", graph.Find("Sin(_)").at(0).result}});
  };
  for (const Stage stage : {Stage::kFirst, Stage::kLast}) {
    const Model model = Rewritten("x.sin().cos()", from_bytes_to_features, stage).value();
    EXPECT_THAT(NodesOf(model), ElementsAre("Cast", "Sin"));
    ASSERT_EQ(model.inputs().size(), 1);
    EXPECT_EQ(model.inputs()[0].dtype, at::kByte);
    EXPECT_EQ(model.outputs().at(0).shape->at(0).name, "n");
    EXPECT_THAT(Verify(model).status().message(), HasSubstr("changed the inputs or the outputs"));
  }
}

std::string ErrorOfRewrite(const std::function<void(Graph&, const custom::Value& sine)>& run) {
  const absl::Status status =
      Rewritten("x.sin().cos()", [&](Graph& graph) { run(graph, graph.Find("Sin(_)").at(0).result); }).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  EXPECT_THAT(status.message(), HasSubstr("the rewrite 'mine'"));
  return std::string(status.message());
}

TEST(Rewrite, NamesItselfAndTheNodeWhereItBreaksTheGraph) {
  EXPECT_THAT(ErrorOfRewrite([](Graph& graph, auto& sine) { graph.Replace(sine, graph.outputs().at(0).second); }),
              HasSubstr("Cos node now depends on its own result"));
  EXPECT_THAT(ErrorOfRewrite([](Graph& graph, auto& sine) { graph.Replace(sine, graph.Op("IsNaN", {sine})); }),
              AllOf(HasSubstr("a Sin node is float32"), HasSubstr("bool")));
  EXPECT_THAT(ErrorOfRewrite([](Graph& graph, auto& sine) { graph.Replace(sine, graph.Op("Sine", {sine})); }),
              HasSubstr("Sine"));
  EXPECT_THAT(ErrorOfRewrite([](Graph& graph, auto& sine) { graph.SetOutputs({{"x", sine}}); }), HasSubstr("'x'"));
  EXPECT_THAT(ErrorOfRewrite([](Graph& graph, auto&) { graph.Find("Mul(x, 2)"); }), HasSubstr("a name at character 8"));
  EXPECT_THAT(ErrorOfRewrite([](Graph&, auto&) { throw std::runtime_error("no luck"); }), HasSubstr("no luck"));
}

TEST(Rewrite, AGraphThatIsKeptOnlyThrows) {
  std::optional<Graph> kept;
  ASSERT_TRUE(Rewritten("x.sin()", [&](Graph& graph) { kept = graph; }).ok());
  EXPECT_THROW(kept->nodes(), std::exception);
  EXPECT_THROW(kept->Constant(at::ones({})), std::exception);
}

}  // namespace
}  // namespace tsonnx
