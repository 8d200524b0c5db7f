#include "passes/gather_fixup.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/ir/builder.h"
#include "lib/ir/markers.h"

namespace tsonnx::passes {
namespace {

using ::testing::ElementsAre;

class GatherFixupTest : public ::testing::Test {
 protected:
  ir::Value* Input(ir::DType dtype, int rank) {
    return builder_.Input(model_.main, ir::Type::Tensor(dtype, ir::Dims(rank, ir::Dim::Unknown())));
  }

  ir::Value* Marked(int64_t batch_axis) {
    return builder_.EmitTyped(ir::kBatchSizesOp, {batch_sizes_, padded_}, {{"axis", batch_axis}},
                              {batch_sizes_->type})[0];
  }

  ir::Model model_;
  ir::Builder builder_{model_};
  ir::Value* padded_ = Input(ir::DType::kFloat32, 3);
  ir::Value* batch_sizes_ = Input(ir::DType::kInt64, 1);
  ir::Value* zero_ = builder_.Int(0);
};

TEST_F(GatherFixupTest, ReadsTheBatchAxisAndLeavesOthersTheirZero) {
  ir::Value* batch = builder_.Emit("Gather", {Marked(1), zero_});
  ir::Value* range = builder_.Emit("Range", {zero_, batch, builder_.Int(1)});
  ir::Value* first_step = builder_.Emit("Gather", {padded_, zero_});
  model_.main.outputs = {range, first_step};

  FixUpGathers(model_);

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
  model_.main.outputs = {second, marked};

  FixUpGathers(model_);

  EXPECT_THAT(model_.main.nodes, ElementsAre(second->producer));
  EXPECT_EQ(second->producer->input(0), batch_sizes_);
  EXPECT_THAT(model_.main.outputs, ElementsAre(second, batch_sizes_));
}

}  // namespace
}  // namespace tsonnx::passes
