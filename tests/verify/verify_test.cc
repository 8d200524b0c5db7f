#include "lib/verify/verify.h"
#include "lib/program/failure.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/serialize/save.h"
#include "lib/verify/pairs.h"
#include "lib/verify/session.h"
#include "tests/harness/scripts.h"

namespace tsonnx::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr const char* kLayer = "def forward(self, x):\n  return (x @ self.weight).sin().abs()\n";

// A front end that is not TorchScript: -x by its own account, while its answer is x * factor.
class Negation : public program::Program {
 public:
  explicit Negation(double factor) : factor_(factor) {}

  const program::Interface& interface() const override { return interface_; }
  std::vector<program::Weight> Weights() const override { return {}; }
  std::vector<program::OperatorUse> Operators(const lowering::Registry& /*registry*/) const override { return {}; }
  program::Outline Outlined() const override { return {}; }
  std::shared_ptr<const Program> CutAt(const std::string& /*module_path*/) const override {
    ir::Refuse("it has no parts");
  }
  bool IsTrace() const override { return false; }
  lowering::Value Call(program::Walk& walk, lowering::Values arguments) const override {
    return -Resolve(walk.context, arguments.front()).as<lowering::Tensor>();
  }
  c10::IValue RunInARow(std::vector<Arguments> calls) const override {
    return calls.back().front().toTensor() * factor_;
  }
  Probe WithIntermediates() const override { ir::Refuse("it has no operators"); }
  std::shared_ptr<const Program> WithoutDropout() const override { return std::make_shared<Negation>(*this); }

 private:
  program::Interface interface_{.parameters = {{"x", c10::TensorType::get()}}, .mismatch_hint = "see the factor"};
  double factor_;
};

Report ExportAndVerify(const driver::Job& job) { return verify::VerifyExport(job, driver::Run(job), {}); }

class Verifying : public ::testing::Test {
 protected:
  Report AgainstFileOf(const torch::jit::Module& exported, const torch::jit::Module& reference) {
    serialize::Save(*driver::Run(JobFor(exported)).graph, file_);
    return verify::VerifyFile({.program = JobFor(reference).program}, {.file = file_});
  }
  void TearDown() override { std::filesystem::remove(file_); }

  std::filesystem::path file_ = absl::StrCat(::testing::TempDir(), "tsonnx_verify_", getpid(), ".onnx");
};

TEST_F(Verifying, AgreesAtSeveralSizes) {
  const Report report = ExportAndVerify(JobFor(ModuleWith(kLayer)));
  EXPECT_TRUE(report.agrees());
  EXPECT_THAT(report.trials, ::testing::IsSupersetOf({"n=3", "n=1", "n=6"}));
}

TEST_F(Verifying, ListsTheSizesThatPyTorchRejects) {
  EXPECT_THAT(ExportAndVerify(JobFor(ModuleWith("def forward(self, x):\n  return x[2]\n"))).skipped, Contains("n=1"));
}

TEST_F(Verifying, BlamesTheFirstOperatorThatDiverges) {
  driver::Job job = JobFor(ModuleWith(kLayer));
  job.add_symbolics = [](lowering::Registry& registry) {
    registry.Add("aten::sin", [](lowering::Call& call) { return lowering::Cos(call.tensor("self")); });
  };
  const Report report = ExportAndVerify(job);
  ASSERT_FALSE(report.agrees());
  EXPECT_EQ(report.mismatches.front().op, "aten::sin");
  EXPECT_EQ(report.mismatches.front().line, 2);
}

TEST_F(Verifying, TakesItsInputsFromAFile) {
  EXPECT_THAT(AgainstFileOf(ModuleWith(kLayer), ModuleWith(kLayer)).trials, Contains("n=1"));
}

TEST_F(Verifying, NamesAWeightThatDiffers) {
  const torch::jit::Module other = ModuleWith(kLayer);
  other.attr("weight").toTensor().add_(1);
  EXPECT_THAT(AgainstFileOf(other, ModuleWith(kLayer)).mismatches.at(0).reason, HasSubstr("another 'weight'"));
}

TEST_F(Verifying, KnowsAModelOnlyAsAProgram) {
  driver::Job job = JobFor(ModuleWith(kLayer));
  job.program = std::make_shared<Negation>(-1);
  EXPECT_TRUE(ExportAndVerify(job).agrees());
  job.program = std::make_shared<Negation>(2);
  EXPECT_EQ(ExportAndVerify(job).mismatches.at(0).hint, "see the factor");
}

TEST_F(Verifying, TakesTheCallersOwnInputs) {
  const driver::Job job = JobFor(ModuleWith("def forward(self, x):\n  return x.abs()\n"));
  serialize::Save(*driver::Run(JobFor(ModuleWith("def forward(self, x):\n  return x.abs().clamp(max=1e4)\n"))).graph,
                  file_);
  const program::Inputs inputs = DeclareInputs(job.program->interface(), job.declaration);
  const at::Tensor ones = at::ones({7, *inputs.arguments.front().axes.back().size});
  const auto verify = [&](const at::Tensor& x) { return verify::VerifyFile(job, {.file = file_, .inputs = {{x}}}); };
  EXPECT_THAT(verify(ones).trials, ::testing::ElementsAre("n=7"));
  EXPECT_EQ(verify(ones * 1e6).verdict, Report::Verdict::kDiffers);
  EXPECT_THROW(verify(ones.flatten()), ir::Refusal);
}

TEST_F(Verifying, CanBeAbandoned) {
  const driver::Job job = JobFor(ModuleWith(kLayer));
  const auto twice = [](uint64_t done, uint64_t total) { return done < 2 && total > 2; };
  EXPECT_THROW(verify::VerifyExport(job, driver::Run(job), {.progress = twice}), program::Failure);
}

TEST(PairUp, FlattensTheResultAndNoticesWhatIsLeftOver) {
  const at::Tensor one = at::ones({1});
  const c10::IValue result = c10::ivalue::Tuple::create(one, c10::IValue(), std::vector{one});
  const std::vector<verify::Pair> pairs = verify::PairUp(result, {{"a", one}, {"b", {}}, {"c", one}, {"d", one}});
  ASSERT_EQ(pairs.size(), 3);
  EXPECT_EQ(pairs[1].output, 2);
  EXPECT_EQ(pairs[2].fault, "has no counterpart in PyTorch");
}

TEST(Session, RefusesWhatItCannotLoadOrRun) {
  EXPECT_THROW(verify::Session(std::span<const char>("no model"), {}), ir::Refusal);
  const auto session = verify::OpenInRuntime(*driver::Run(JobFor(ModuleWith(kLayer))).graph, {});
  EXPECT_EQ(session->inputs().at(0).axes.at(0).name, "n");
  EXPECT_THROW(session->Run({}), ir::Refusal);
  EXPECT_THROW(session->Run({{"x", at::ones({2, 3})}}), ir::Refusal);
}

}  // namespace
}  // namespace tsonnx::testing
