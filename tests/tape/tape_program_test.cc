#include "lib/tape/tape_program.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "lib/driver/job.h"
#include "lib/tape/replay.h"
#include "lib/verify/verify.h"

namespace tsonnx::tape {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::Pointee;

Operand Of(size_t position) { return Operand::Result(position); }
Operand Number(int64_t value) { return Operand::Constant(value); }

Step Call(const std::string& key, std::vector<Operand> operands) {
  return {.operands = std::move(operands), .origin = std::make_shared<const ir::Origin>(key), .op = FindOperator(key)};
}

Step Return(Operand output) { return {.kind = Step::Kind::kReturn, .operands = {std::move(output)}}; }

// x * n if n > 2, and else -x
Tape Branching() {
  return {{.kind = Step::Kind::kInput},
          Call("aten::size.int", {Of(0), Number(0)}),
          Call("aten::gt.int", {Of(1), Number(2)}),
          {.kind = Step::Kind::kGuard,
           .operands = {Of(2)},
           .read = {.answer = true},
           .otherwise = {Call("aten::neg", {Of(0)}), Return(Of(4))}},
          Call("aten::mul.Tensor", {Of(0), Of(1)}),
          Return(Of(4))};
}

driver::Job JobFor(Tape tape) {
  return {.program = std::make_shared<TapeProgram>(TapeProgram::Parts{
              .tape = std::move(tape), .interface = {.parameters = {{"x", c10::TensorType::get()}}}}),
          .declaration = {.inputs = {{program::Given::Kind::kSpec, "float32[n=4]"}}}};
}

TEST(Tape, ReplaysTheSideThatTheInputTakes) {
  EXPECT_TRUE(Replay(Branching(), {at::ones(3)})->front().equal(at::full(3, 3.0)));
  EXPECT_TRUE(Replay(Branching(), {at::ones(2)})->front().equal(-at::ones(2)));
}

TEST(Tape, AGuardWithTwoSidesIsAnIfThatAgreesWithTheReplay) {
  const driver::Job job = JobFor(Branching());
  const driver::Exported exported = driver::Run(job);
  EXPECT_THAT(exported.graph->main.nodes, Contains(Pointee(Field(&ir::Node::op, "If"))));
  const Report report = verify::VerifyExport(job, exported, {});
  EXPECT_TRUE(report.agrees());
  EXPECT_THAT(report.trials, Contains("n=1"));
}

TEST(Tape, WhatOnlyASettledReadNeedsIsNeitherLoweredNorCounted) {
  const driver::Job job = JobFor({{.kind = Step::Kind::kInput},
                                  Call("aten::linalg_eigvals", {Of(0)}),
                                  {.kind = Step::Kind::kPin, .operands = {Of(1)}},
                                  Call("aten::neg", {Of(0)}),
                                  Return(Of(3))});
  EXPECT_THAT(job.program->Operators(*RegistryOf(job)), ElementsAre(Field(&program::OperatorUse::name, "aten::neg")));
  EXPECT_EQ(driver::Run(job).graph->main.nodes.size(), 1);
}

TEST(Tape, AReplayLeavesItsConstantsAndArgumentsAsTheyWere) {
  const at::Tensor total = at::ones(2);
  const at::Tensor x = at::ones(2);
  const Tape tape = {{.kind = Step::Kind::kInput},
                     Call("aten::neg_", {Of(0)}),
                     Call("aten::sub_.Tensor", {Operand::Constant(total), Of(0), Number(1)}),
                     Return(Of(2))};
  EXPECT_TRUE(Replay(tape, {x})->front().equal(at::full(2, 2.0)));
  EXPECT_TRUE(total.equal(at::ones(2)) && x.equal(at::ones(2)));
}

TEST(Tape, AReplayGivesNothingWhereACheckFails) {
  Tape tape = {{.kind = Step::Kind::kInput}, Call("aten::size.int", {Of(0), Number(0)}), Return(Of(0))};
  tape.back().checks = {{Operand::Call("aten::eq.int", {Of(1), Number(2)})}};
  EXPECT_TRUE(Replay(tape, {at::ones(2)}).has_value());
  EXPECT_FALSE(Replay(tape, {at::ones(3)}).has_value());
}

TEST(Tape, ItsIntermediatesAreTheTensorsBeforeAnyBranch) {
  const auto [probe, operators] =
      JobFor({{.kind = Step::Kind::kInput}, Call("aten::neg", {Of(0)}), Call("aten::exp_", {Of(1)}), Return(Of(1))})
          .program->WithIntermediates();
  EXPECT_THAT(operators, ElementsAre(Field(&ir::Origin::op, "aten::neg"), Field(&ir::Origin::op, "aten::exp_")));
  EXPECT_TRUE(probe->Run({at::ones(2)}).toTuple()->elements()[0].toTensor().equal(-at::ones(2)));
}

}  // namespace
}  // namespace tsonnx::tape
