#include "passes/prepare/gather_fixup.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/ir/builder.h"
#include "lib/ir/markers.h"
#include "tests/harness/graph_fixture.h"

namespace tsonnx::passes {
namespace {

using ::testing::ElementsAre;

class GatherFixupTest : public testing::GraphTest {
 protected:
  ir::Value* Marked(int64_t batch_axis) {
    return builder_.EmitTyped(ir::kBatchSizesOp, {batch_sizes_, padded_}, {{"axis", batch_axis}},
                              {batch_sizes_->type})[0];
  }

  ir::Value* padded_ = Input({1, n_, 1});
  ir::Value* batch_sizes_ = Input({2}, ir::DType::kInt64);
  ir::Value* zero_ = builder_.Int(0);
};

TEST_F(GatherFixupTest, ReadsTheBatchAxisAndLeavesOthersTheirZero) {
  ir::Value* batch = builder_.Emit("Gather", {Marked(1), zero_});
  ir::Value* range = builder_.Emit("Range", {zero_, batch, builder_.Int(1)});
  ir::Value* first_step = builder_.Emit("Gather", {padded_, zero_});
  Return({range, first_step});

  FixUpGathers(model_);

  EXPECT_EQ(Run({{7, 8, 9}, {3, 1}}), (std::vector<Elements>{{0, 1, 2}, {7, 8, 9}}));
  const ir::Node& gather = *batch->producer;
  EXPECT_EQ(gather.input(0)->producer->op, "Shape");
  EXPECT_THAT(gather.input(0)->producer->inputs, ElementsAre(padded_));
  EXPECT_EQ(gather.input(1)->constant, builder_.Int(1)->constant);
  EXPECT_EQ(range->producer->input(0), zero_);
  EXPECT_THAT(first_step->producer->inputs, ElementsAre(padded_, zero_));
  EXPECT_EQ(zero_->constant, ir::TensorData::FromInts(ir::DType::kInt64, {}, ir::Ints{0}));
}

TEST_F(GatherFixupTest, MakesANewConstantEvenForAxisZero) {
  ir::Value* batch = builder_.Emit("Gather", {Marked(0), zero_});
  FixUpGathers(model_);
  EXPECT_NE(batch->producer->input(1), zero_);
  EXPECT_EQ(batch->producer->input(1)->constant, zero_->constant);
}

TEST_F(GatherFixupTest, LeavesOtherReadsAndRemovesTheMarker) {
  ir::Value* marked = Marked(1);
  ir::Value* second = builder_.Emit("Gather", {marked, builder_.Int(1)});
  Return({second, marked});

  FixUpGathers(model_);

  EXPECT_EQ(Run({{7, 8, 9}, {3, 1}}), (std::vector<Elements>{{1}, {3, 1}}));
  EXPECT_THAT(model_.main.nodes, ElementsAre(second->producer));
  EXPECT_EQ(second->producer->input(0), batch_sizes_);
  EXPECT_THAT(model_.main.outputs, ElementsAre(second, batch_sizes_));
}

}  // namespace
}  // namespace tsonnx::passes
