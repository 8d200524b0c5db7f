#include "passes/optimize/constant_branches.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using ConstantBranches = GraphTest;

TEST_F(ConstantBranches, InlinesOnlyWhereTheConditionIsConstant) {
  ir::Value* x = Input({3});
  const auto negate = [&] { return Values{Emit("Neg", {x})}; };
  const auto rectify = [&] { return Values{Emit("Relu", {x})}; };
  Return(If([&] { return If(negate, rectify, builder_.Number(0, ir::DType::kBool)); }, [&] { return Values{x}; }));
  Apply(passes::InlineConstantBranches);
  EXPECT_EQ(Ops(), "Relu If");
}

}  // namespace
}  // namespace tsonnx::testing
