// The part of GraphTest that runs the graph.

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include "lib/aten/aten_bridge.h"
#include "lib/conditions/values_at.h"
#include "lib/verify/session.h"
#include "tests/harness/graph_fixture.h"
#include "tests/harness/onnx_file.h"

namespace tsonnx::testing {
namespace {

using Results = std::vector<program::NamedValue>;

struct Trial {
  lowering::Sizes sizes;
  bool flags;
};

const std::vector<Trial>& Trials() {
  static const std::vector<Trial> kTrials = {{{{"n", 3}, {"m", 4}}, true},
                                             {{{"n", 11}, {"m", 2}}, false},
                                             {{{"n", 1}, {"m", 1}}, true},
                                             {{{"n", 0}, {"m", 3}}, false}};
  return kTrials;
}

ir::Ints At(const lowering::Sizes& sizes, const ir::Dims& dims) {
  ir::Ints numbers;
  for (const ir::Dim& dim : dims) numbers.push_back(conditions::ValuesAt(sizes).Of(dim));
  return numbers;
}

at::Tensor Sample(const ir::Value& input, const Trial& trial) {
  const ir::Ints shape = At(trial.sizes, input.type.shape.value());
  const ir::DType dtype = input.type.dtype;
  if (input.contents) return aten::ToAten(ir::TensorData::FromInts(dtype, shape, At(trial.sizes, *input.contents)));
  if (dtype == ir::DType::kBool) return at::full(shape, trial.flags, at::kBool);
  const at::Tensor normal = at::randn(shape, at::detail::createCPUGenerator(input.serial));
  return (ir::IsFloating(dtype) ? normal : normal.abs() * 9).to(static_cast<at::ScalarType>(ir::TorchCode(dtype)));
}

// For each trial; nothing where the runtime rejects its sizes.
std::vector<std::optional<Results>> RunTrials(const ir::Model& model) {
  const verify::Session session(std::span<const char>(BytesOf(model)), {.threads = 1, .optimize = false});
  std::vector<std::optional<Results>> results;
  for (const Trial& trial : Trials()) {
    program::Feeds feeds;
    for (const ir::Value* input : model.main.inputs) feeds[input->name] = Sample(*input, trial);
    try {
      results.emplace_back(session.Run(feeds));
    } catch (const ir::Refusal&) {
      results.emplace_back();
    }
  }
  return results;
}

bool Agree(const at::Tensor& a, const at::Tensor& b) {
  if (a.sizes() != b.sizes() || a.scalar_type() != b.scalar_type()) return false;
  const double tolerance = a.scalar_type() == at::kHalf ? 4e-3 : 1e-4;
  return a.is_floating_point() ? a.allclose(b, tolerance, tolerance, /*equal_nan=*/true) : a.equal(b);
}

}  // namespace

void GraphTest::Apply(const std::function<void(ir::Model&)>& pass) {
  const auto before = RunTrials(model_);
  pass(model_);
  const auto after = RunTrials(model_);
  ASSERT_TRUE(before.front()) << "the graph does not run before the pass";
  for (size_t trial = 0; trial < before.size(); ++trial) {
    if (!before[trial]) continue;
    ASSERT_TRUE(after[trial]) << "the graph no longer runs in trial " << trial;
    ASSERT_EQ(after[trial]->size(), before[trial]->size());
    for (size_t i = 0; i < before[trial]->size(); ++i) {
      EXPECT_TRUE(Agree(after[trial]->at(i).value.toTensor(), before[trial]->at(i).value.toTensor()))
          << "output " << i << " has changed in trial " << trial;
    }
  }
}

std::vector<GraphTest::Elements> GraphTest::Run(const std::vector<Elements>& inputs) {
  program::Feeds feeds;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ir::Value& input = *model_.main.inputs.at(i);
    const ir::Ints shape = At(Trials().front().sizes, input.type.shape.value());
    feeds[input.name] = aten::ToAten(ir::TensorData::FromDoubles(input.type.dtype, shape, inputs[i]));
  }
  std::vector<Elements> outputs;
  for (const auto& [name, value] : verify::Session(std::span<const char>(BytesOf(model_)), {.threads = 1}).Run(feeds)) {
    outputs.push_back(value.isNone() ? Elements{} : aten::FromAten(value.toTensor()).ToDoubles());
  }
  return outputs;
}

}  // namespace tsonnx::testing
