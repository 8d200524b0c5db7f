#include "lib/serialize/serialize.h"

#include <memory>
#include <sstream>

#include "tests/harness/graph_fixture.h"
#include "tests/harness/onnx_file.h"

namespace tsonnx::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::ThrowsMessage;

class Serialize : public GraphTest {
 protected:
  OnnxFile Checked() {
    serialize::CheckStrictly(model_, {.declare_all_types = true});
    return Parse(BytesOf(model_));
  }

  void EnterModule(const std::string& path) {
    const auto locate = [] { return ir::SourceLine{.file = "model.py", .line = 7, .text = "-x"}; };
    builder_.set_origin(std::make_shared<ir::Origin>("aten::neg", path, locate));
  }

  std::string ModuleAtFault() {
    try {
      serialize::CheckStrictly(model_);
    } catch (const ir::Refusal& refusal) {
      return refusal.diagnostic().origin ? refusal.diagnostic().origin->module_path : refusal.what();
    }
    return "none";
  }
};

TEST_F(Serialize, WritesSmallAndLargeWeightsWhole) {
  const Values weights = {Weight("small", {3}), Weight("empty", {0, 2}), Weight("large", {900, 700})};
  Return(weights);
  EXPECT_THAT(Checked().initializers, ElementsAre("small", "empty", "large"));
  const std::vector<ir::TensorData> outputs = RunInOnnxRuntime(model_);
  for (size_t i = 0; i < weights.size(); ++i) EXPECT_TRUE(outputs[i] == weights[i]->constant);
}

TEST_F(Serialize, NamesEachOutputEvenIfItIsAnInputOrADuplicate) {
  ir::Value* x = Input({2});
  ir::Value* negated = Emit("Neg", {x});
  Return({x, negated, negated, x});
  model_.outputs.back().name = "x0";
  const OnnxFile file = Checked();
  EXPECT_THAT(file.outputs, ElementsAre("float[2] y0", "float[2] y1", "float[2] y2", "float[2] x0"));
  EXPECT_THAT(file.node_names, ElementsAre("Neg", "Identity", "Identity_1"));
}

TEST_F(Serialize, LetsOtherNamesGiveWayToTheInterfaceAndTheWeights) {
  Return({Emit("Add", {Emit("Add", {Emit("Neg", {Input({2})}), Weight("Neg", {2})}), Weight("x0", {2})})});
  EXPECT_THAT(Checked().initializers, ElementsAre("Neg", "x0_1"));
}

TEST_F(Serialize, RefusesAnOutputWithTheNameOfAnInput) {
  Return({Emit("Neg", {Input({2})})});
  model_.outputs[0].name = "x0";
  EXPECT_THAT([&] { BytesOf(model_); }, ThrowsMessage<ir::Refusal>(HasSubstr("named 'x0'")));
}

TEST_F(Serialize, NamesNodesByModuleAndGivesSourcesOnlyOnRequest) {
  EnterModule("encoder.0");
  Return({Emit("Neg", {Emit("Neg", {Input({2})})})});
  EXPECT_THAT(Checked().node_names, ElementsAre("encoder.0/Neg", "encoder.0/Neg_1"));
  EXPECT_THAT(Checked().doc_strings, ElementsAre("", ""));
  std::ostringstream stream;
  serialize::Write(model_, stream, {.source_lines = true});
  EXPECT_EQ(Parse(stream.str()).doc_strings.front(), "model.py:7: -x");
}

TEST_F(Serialize, DeclaresSizesByTheUsersNames) {
  Return({Emit("Neg", {Input({n_, 2 * m_, Axis("") + n_, 3})})});
  model_.outputs[0].axis_names = {{0, "rows"}};
  EXPECT_THAT(Checked().inputs, ElementsAre(::testing::ContainsRegex(R"(float\[n,"?2\*m"?,\?,3\] x0)")));
  EXPECT_THAT(Checked().outputs, ElementsAre(HasSubstr("[rows,")));
}

TEST_F(Serialize, DeclaresTheLikelyRankOfAnOutput) {
  Return(builder_.EmitTyped("Squeeze", {Input({n_, m_})}, {}, {ir::Type{.likely_rank = 2}}));
  EXPECT_THAT(Checked().outputs, ElementsAre("float[?,?] y0"));
}

TEST_F(Serialize, CopiesOuterValuesOutOfSubgraphsAtEveryOpset) {
  ir::Value* weight = Weight("w", {2});
  ir::Value* sequence = Emit("SequenceConstruct", {weight});
  const auto side = [&] { return Values{sequence, weight}; };
  const Values results = If(side, side, builder_.Number(1, ir::DType::kBool));
  Return({Emit("ConcatFromSequence", {results[0]}, {{"axis", 0}}), results[1]});
  for (const auto& [opset, ir_version] : {std::pair(13, 7), std::pair(15, 8), std::pair(20, 9), std::pair(23, 11)}) {
    model_.opset = opset;
    EXPECT_EQ(Checked().ir_version, ir_version);
    EXPECT_TRUE(RunInOnnxRuntime(model_) == std::vector(2, weight->constant.value()));
  }
}

TEST_F(Serialize, WritesDefaultsMetadataAndCustomDomains) {
  ir::Value* x = Input({500});
  Return(builder_.EmitTyped("b::Op", builder_.EmitTyped("a::Op", {x}, {}, {x->type}), {}, {x->type}));
  model_.input_defaults = {{x, Weight("", {500})->constant.value()}};
  model_.custom_opsets = {{"b", 3}, {"unused", 2}};
  model_.metadata = {{"key", "value"}};
  const OnnxFile file = Checked();
  EXPECT_THAT(file.initializers, ElementsAre("x0"));
  EXPECT_THAT(file.opsets, ElementsAre(Pair("", 23), Pair("a", 1), Pair("b", 3)));
  EXPECT_EQ(file.metadata, model_.metadata);
}

TEST_F(Serialize, BlamesTheInnermostNodeThatInferenceRejects) {
  ir::Value* x = Input({2});
  const auto mismatched = [&] {
    EnterModule("inner");
    const Values sum = builder_.EmitTyped("Add", {x, Weight("large", {999})}, {}, {x->type});
    EnterModule("outer");
    return sum;
  };
  Return(If(mismatched, [&] { return Values{x}; }));
  EXPECT_EQ(ModuleAtFault(), "inner");
}

TEST_F(Serialize, InfersAcrossAllTheBranchesOfALongGraph) {
  ir::Value* early = Emit("Reshape", {Input({6}), Ints({2, 3})});
  ir::Value* x = early;
  for (int i = 0; i < 50; ++i) {
    x = If([&] { return Values{Emit("Add", {x, early})}; }, [&] { return Values{x}; }).front();
    x = Emit("Reshape", {x, Ints({2, 3})});
  }
  Return({x});
  EXPECT_EQ(ModuleAtFault(), "none");

  model_.outputs[0].type.shape = ir::Dims{2, 4};
  EXPECT_NE(ModuleAtFault(), "none");

  EnterModule("last");
  model_.outputs.clear();
  model_.main.outputs.clear();
  Return(builder_.EmitTyped("Add", {early, Weight("w", {5})}, {}, {x->type}));
  EXPECT_EQ(ModuleAtFault(), "last");
}

// Far longer than one piece.
class LongGraph : public Serialize {
 protected:
  ir::Value* Stretch(ir::Value* x) {
    for (int i = 0; i < 1000; ++i) x = Emit("Neg", {x});
    return x;
  }
};

TEST_F(LongGraph, RunsWithValuesOfAnyKindBetweenPieces) {
  ir::Value* weight = Weight("w", {2, 300});
  ir::Value* list = Emit("SequenceConstruct", {weight});
  ir::Value* late = Stretch(weight);
  Return({late, Emit("SequenceAt", {list, builder_.Int(0)}), late});
  EXPECT_EQ(Checked().node_names.size(), 1003);
  EXPECT_TRUE(RunInOnnxRuntime(model_) == std::vector(3, weight->constant.value()));
}

TEST_F(LongGraph, BlamesAMismatchWithATypeThatAnEarlierPieceInferred) {
  ir::Value* early = Emit("Neg", {Input({2})});
  ir::Value* late = Stretch(Input({3}));
  EnterModule("culprit");
  ir::Value* sum = builder_.EmitTyped("Add", {early, late}, {}, {late->type}).front();
  EnterModule("after");
  Return({Stretch(sum)});
  EXPECT_EQ(ModuleAtFault(), "culprit");
}

TEST_F(LongGraph, AcceptsAnUnknownRankFromAnEarlierPiece) {
  const ir::Type unranked = ir::Type::Tensor(ir::DType::kFloat32, std::nullopt);
  ir::Value* custom = builder_.EmitTyped("a::Op", {Input({2})}, {}, {unranked}).front();
  Return({Emit("Add", {custom, Stretch(custom)})});
  EXPECT_EQ(ModuleAtFault(), "none");
}

TEST_F(LongGraph, RefusesAnOutputThatTwoPiecesCompute) {
  ir::Value* early = Emit("Abs", {Input({2})});
  Return({early, Stretch(early)});
  model_.main.nodes.push_back(early->producer);
  EXPECT_THAT(ModuleAtFault(), HasSubstr("single static assignment"));
}

TEST_F(LongGraph, InfersAcrossAllTheBranchesOfALongBody) {
  ir::Value* outer = Emit("Neg", {Input({2, 3})});
  ir::Node* last = nullptr;
  Return(Loop({outer}, [&](Values carried) {
    for (int i = 0; i < 100; ++i) {
      carried = If([&] { return Values{Emit("Add", {carried[0], outer})}; }, [&] { return carried; });
      carried = {Emit("Reshape", {carried[0], Ints({2, 3})})};
    }
    EnterModule("last");
    last = Emit("Add", {carried[0], outer})->producer;
    EnterModule("loop");
    return last->outputs;
  }));
  EXPECT_EQ(ModuleAtFault(), "none");

  last->inputs[0] = Weight("w", {5});
  EXPECT_EQ(ModuleAtFault(), "last");

  last->inputs[0] = Weight("wider than the declared output", {4, 2, 3});
  EXPECT_EQ(ModuleAtFault(), "last");

  last->inputs[0] = outer;
  EnterModule("leak");
  Return({Emit("Abs", {Stretch(Emit("Neg", last->outputs))})});
  EXPECT_THAT(ModuleAtFault(), HasSubstr("topologically sorted"));
}

TEST_F(LongGraph, FindsTheOriginOfANodeByItsName) {
  ir::Value* x = Stretch(Input({2}));
  EnterModule("middle");
  x = Emit("Abs", {x});
  EnterModule("after");
  Return({Stretch(x)});
  EXPECT_EQ(serialize::OriginOfNode(model_, "middle/Abs")->module_path, "middle");
  EXPECT_EQ(serialize::OriginOfNode(model_, "absent"), nullptr);
}

TEST_F(Serialize, BlamesTheNodeThatTheCheckerRejects) {
  ir::Value* x = Input({2});
  EnterModule("head");
  Return(builder_.EmitTyped("Neg", {x}, {{"no_such_attribute", 1}}, {x->type}));
  EXPECT_EQ(ModuleAtFault(), "head");
}

TEST_F(Serialize, RefusesAStreamThatFails) {
  Return({Input({2})});
  std::ostream broken(nullptr);
  EXPECT_THAT([&] { serialize::Write(model_, broken); }, ThrowsMessage<ir::Refusal>(HasSubstr("stream failed")));
}

TEST_F(Serialize, ShowsALargeWeightAsAnInputInText) {
  Return({Emit("Neg", {Weight("w", {1000})})});
  EXPECT_THAT(serialize::ToText(model_), ::testing::AllOf(HasSubstr("(float[1000] w)"), HasSubstr("Neg (w)")));
}

}  // namespace
}  // namespace tsonnx::testing
