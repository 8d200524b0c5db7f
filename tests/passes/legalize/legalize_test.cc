#include "passes/legalize/legalize.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using enum ir::DType;
using ::testing::HasSubstr;

class Legalizing : public GraphTest {
 protected:
  // The operators that compute `result` at an opset.
  std::string At(int opset, ir::Value* result) {
    Return({result});
    options_.opset = opset;
    Apply(passes::Legalize);
    return Ops();
  }

  // The same for a graph that the runtime cannot run as it is, or the reason why no operators can.
  std::string Unrun(int opset, ir::Value* result) {
    Return({result});
    try {
      passes::Legalize(model_, {.opset = opset, .evaluator = aten::Evaluate});
    } catch (const ir::Refusal& refusal) {
      return refusal.what();
    }
    return Ops();
  }

  ir::Value* x_ = Input({n_, m_});
};

TEST_F(Legalizing, LeavesFloat16ToTheRuntime) {
  EXPECT_EQ(At(20, Emit("Tanh", {Input({n_}, kFloat16)})), "Tanh");
  EXPECT_EQ(model_.opset, 20);
}

TEST_F(Legalizing, WidensWhatTheRuntimeLacks) {
  EXPECT_EQ(Unrun(20, Emit("ArgMax", {Input({n_}, kInt16)})), "Cast ArgMax");
  EXPECT_EQ(Producer().input(0)->type.dtype, kInt32);
  EXPECT_EQ(Run({Elements(12), {1, 5, 2}}).front(), Elements{1});
}

TEST_F(Legalizing, KeepsTheMaximumOfOneInt64) {
  EXPECT_EQ(At(20, Emit("Max", {Size(x_, 0), Size(x_, 1)})), "Shape Slice Shape Slice Max");
}

TEST_F(Legalizing, MultipliesIntegersWithoutGemm) {
  ir::Value* a = Input({n_, 2}, kInt64);
  EXPECT_EQ(Unrun(20, Emit("Gemm", {a, a}, {{"transB", 1}})), "Transpose MatMul");
  EXPECT_EQ(Run({Elements(12), {1, 0, 0, 2, 1, 1}}).front(), (Elements{1, 0, 1, 0, 4, 2, 1, 2, 2}));
}

TEST_F(Legalizing, MovesAxesToAnAttribute) {
  EXPECT_EQ(At(17, Emit("ReduceMean", {x_, Ints({-1})})), "ReduceMean");
  EXPECT_EQ(Producer().inputs.size(), 1);
  EXPECT_EQ(Producer().Get("axes", ir::Ints{}), ir::Ints{-1});
}

TEST_F(Legalizing, WrapsWithoutReadingASize) {
  EXPECT_EQ(At(18, Emit("Pad", {Input({n_, m_ + 1}), Ints({0, 2, 0, 1})}, {{"mode", "wrap"}})), "Slice Slice Concat");
  EXPECT_EQ(Producer().input(0)->producer->input(2)->constant->IntAt(0), INT64_MAX);
}

TEST_F(Legalizing, GivesSplitItsSizes) {
  EXPECT_EQ(At(12, builder_.EmitMany("Split", {Input({7})}, {{"num_outputs", 2}}, 2).back()), "Split");
  EXPECT_EQ(Producer().Get("split", ir::Ints{}), (ir::Ints{4, 3}));
}

TEST_F(Legalizing, GivesResizeEveryAxisAndInput) {
  EXPECT_EQ(At(11, Emit("Resize", {Input({2, 3}), nullptr, nullptr, Ints({6})}, {{"axes", ir::Ints{1}}})), "Resize");
  EXPECT_EQ(Producer().input(2)->constant->numel(), 0);
  EXPECT_EQ(Producer().input(3)->constant->ToInts(), (ir::Ints{2, 6}));
}

TEST_F(Legalizing, NormalizesGroupsAsInstances) {
  const Values inputs = {Input({1, 4, 3}), Weight("scale", {4}), Weight("bias", {4})};
  EXPECT_THAT(At(20, Emit("GroupNormalization", inputs, {{"num_groups", 2}})),
              ::testing::StartsWith("Reshape InstanceNormalization"));
}

TEST_F(Legalizing, RefusesAxesOfRunTime) {
  EXPECT_THAT(Unrun(12, Emit("ReduceSum", {x_, Input({1}, kInt64)})), HasSubstr("needs opset 13"));
}

TEST_F(Legalizing, RefusesALateAttribute) {
  EXPECT_EQ(Unrun(11, Emit("ArgMax", {x_}, {{"select_last_index", 1}})),
            "ArgMax with select_last_index=1 needs opset 12, but the target is opset 11");
}

TEST_F(Legalizing, RefusesAWindowThatOpsetsCountDifferently) {
  const ir::Attributes window = {{"kernel_shape", ir::Ints{2}}, {"strides", ir::Ints{3}}, {"ceil_mode", 1}};
  EXPECT_THAT(Unrun(21, Emit("MaxPool", {Input({1, 1, n_})}, window)), HasSubstr("needs opset 22"));
}

TEST_F(Legalizing, RefusesADTypeThatNoOpsetHas) {
  EXPECT_EQ(Unrun(20, Emit("Sqrt", {Input({n_}, kInt64)})), "ONNX has no Sqrt of int64");
}

}  // namespace
}  // namespace tsonnx::testing
