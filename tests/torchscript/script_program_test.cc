#include "lib/torchscript/script_program.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "lib/program/lower.h"
#include "symbolics/builtin/families.h"
#include "tests/harness/scripts.h"

namespace tsonnx::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

std::shared_ptr<const program::Program> ProgramWith(const std::string& methods) {
  return JobFor(ModuleWith(methods)).program;
}

program::Lowered LowerWith(const std::string& methods) {
  const driver::Job job = JobFor(ModuleWith(methods));
  return Lower(*job.program, DeclareInputs(job.program->interface(), job.declaration), *symbolics::BuiltinRegistry(),
               {});
}

TEST(ScriptProgram, StatesItsParametersWithoutSelf) {
  const auto program = ProgramWith("def forward(self, x, times: int = 2):\n  return x * times\n");
  EXPECT_EQ(ToString(program->interface().parameters), "(x: Tensor, times: int = ...)");
  EXPECT_EQ(program->interface().result->str(), "Tensor");
  EXPECT_FALSE(program->IsTrace());
}

TEST(ScriptProgram, TellsParametersFromBuffers) {
  EXPECT_THAT(ProgramWith("def forward(self, x):\n  return x\n")->Weights(),
              ElementsAre(FieldsAre("weight", ::testing::_, true), FieldsAre("calls", ::testing::_, false)));
}

TEST(ScriptProgram, NamesTheMethodsThatItHas) {
  try {
    ProgramWith("def encode(self, x):\n  return x\n");
    FAIL();
  } catch (const ir::Refusal& refusal) {
    EXPECT_EQ(refusal.diagnostic().hint, "it has encode");
  }
}

TEST(ScriptProgram, CountsOperatorsThroughCalls) {
  const auto program = ProgramWith(
      "def twice(self, x):\n  return x.sin().sin()\n"
      "def forward(self, x):\n  return torch.linalg_eigvals(self.twice(self.twice(x)))\n");
  EXPECT_THAT(program->Operators(*symbolics::BuiltinRegistry()),
              ElementsAre(FieldsAre("aten::linalg_eigvals", 1, false), FieldsAre("aten::sin", 4, true)));
}

TEST(ScriptProgram, RunsInEvalModeAndLeavesTheModuleAsItWas) {
  torch::jit::Module module =
      ModuleWith("def forward(self, x):\n  return x if self.training else self.calls.add_(1)\n");
  module.train();
  const auto program = JobFor(module).program;
  for (int call = 0; call < 2; ++call) EXPECT_EQ(program->Run({at::zeros({1})}).toTensor().item<float>(), 1);
  EXPECT_TRUE(module.is_training());
}

TEST(ScriptProgram, ExposesEachIntermediate) {
  const auto original = ProgramWith("def forward(self, x):\n  return x.neg().abs_()\n");
  const auto [program, operators] = original->WithIntermediates();
  const auto values = program->Run({at::ones({1})}).toTuple();
  ASSERT_EQ(operators.size(), 2);
  EXPECT_EQ(operators[0].op, "aten::neg");
  EXPECT_EQ(values->elements()[0].toTensor().item<float>(), -1);
  EXPECT_TRUE(original->Run({at::ones({1})}).isTensor());
}

TEST(ScriptProgram, CanDoWithoutDropout) {
  const std::string dropping = "def forward(self, x):\n  return torch.dropout(x, 0.9, True)\n";
  EXPECT_TRUE(LowerWith(dropping).has_dropout);
  EXPECT_TRUE(ProgramWith(dropping)->WithoutDropout()->Run({at::ones({99})}).toTensor().equal(at::ones({99})));
}

TEST(ScriptProgram, IsWalkedWithItsDefaults) {
  const program::Lowered lowered =
      LowerWith("def forward(self, x, negate: bool = True):\n  return -x if negate else x\n");
  ASSERT_EQ(lowered.model->main.nodes.size(), 1);
  EXPECT_EQ(lowered.model->main.nodes.front()->op, "Neg");
}

TEST(ScriptProgram, ReportsEveryErrorWithItsLine) {
  const program::Lowered lowered =
      LowerWith("def forward(self, x):\n  a = torch.linalg_eigvals(x)\n  return a, torch.linalg_eig(x)\n");
  ASSERT_EQ(lowered.errors.size(), 2);
  EXPECT_THAT(lowered.errors[0].origin->source().text, HasSubstr("a = torch.linalg_eigvals(x)"));
  EXPECT_EQ(lowered.errors[1].origin->source().line, 3);
}

}  // namespace
}  // namespace tsonnx::testing
