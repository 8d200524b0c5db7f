#include "passes/prepare/optionals.h"

#include "lib/serialize/serialize.h"
#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using Optionals = GraphTest;

TEST_F(Optionals, EachNoneKeepsItsPlaceThroughThePipeline) {
  ir::Value* x = Input({3});
  Return({None(x->type), x, None(x->type)});
  passes::RunPipeline(model_, options_);
  EXPECT_EQ(Ops(), "Optional Optional");
  EXPECT_EQ(Run({{1, 2, 3}}), (std::vector<Elements>{{}, {1, 2, 3}, {}}));
  EXPECT_EQ(model_.main.outputs[1], x);
  EXPECT_NO_THROW(serialize::CheckStrictly(model_));
}

TEST_F(Optionals, WrapsTheBranchOppositeANone) {
  ir::Value* x = Input({n_}, ir::DType::kInt64);
  Return(If([&] { return Values{x}; }, [&] { return Values{None({})}; }));
  passes::MaterializeOptionals(model_);
  EXPECT_EQ(Ops(), "Optional Optional If");
  EXPECT_EQ(Run({{1, 2, 3}, {1}}).front(), (Elements{1, 2, 3}));
  EXPECT_EQ(Run({{1, 2, 3}, {0}}).front(), Elements{});
  EXPECT_NO_THROW(serialize::CheckStrictly(model_));
}

TEST_F(Optionals, WrapsWhatALoopCarriesOnFromANone) {
  ir::Value* x = Input({3});
  Return(Loop({None(x->type)}, [&](const Values& /*carried*/) { return Values{Emit("Neg", {x})}; }));
  passes::MaterializeOptionals(model_);
  EXPECT_EQ(Ops(), "Optional Neg Optional Loop");
  EXPECT_EQ(Run({{1, 2, 3}}).front(), (Elements{-1, -2, -3}));
  EXPECT_NO_THROW(serialize::CheckStrictly(model_));
}

}  // namespace
}  // namespace tsonnx::testing
