// The time of each stage of an export, on a scripted transformer of 4 and of 40 layers.

#include <ATen/ATen.h>
#include <benchmark/benchmark.h>
#include <torch/csrc/jit/api/function_impl.h>

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_replace.h"
#include "lib/aten/evaluate.h"
#include "lib/program/lower.h"
#include "lib/serialize/save.h"
#include "lib/serialize/serialize.h"
#include "lib/torchscript/script_program.h"
#include "passes/pipeline.h"
#include "symbolics/builtin/families.h"

namespace tsonnx {
namespace {

constexpr int64_t kWidth = 256;
constexpr std::string_view kLayer = R"(
    qkv = torch.linear(torch.layer_norm(x, [256]), self.qkv#).view(x.size(0), x.size(1), 3, 4, 64).permute(2, 0, 3, 1, 4)
    attention = torch.softmax(qkv[0] @ qkv[1].transpose(2, 3) / 8, -1) @ qkv[2]
    x = x + attention.transpose(1, 2).flatten(2)
    x = x + torch.linear(torch.gelu(torch.linear(torch.layer_norm(x, [256]), self.up#)), self.down#))";

torchscript::ScriptProgram Transformer(int64_t layers) {
  torch::jit::Module module("Transformer");
  std::string source = "def forward(self, x):";
  for (int64_t i = 0; i < layers; ++i) {
    module.register_parameter(absl::StrCat("qkv", i), at::randn({3 * kWidth, kWidth}), false);
    module.register_parameter(absl::StrCat("up", i), at::randn({4 * kWidth, kWidth}), false);
    module.register_parameter(absl::StrCat("down", i), at::randn({kWidth, 4 * kWidth}), false);
    source += absl::StrReplaceAll(kLayer, {{"#", absl::StrCat(i)}});
  }
  module.define(source + "\n    return x\n");
  return torchscript::ScriptProgram({.graph = module.get_method("forward").graph(), .self = module});
}

std::unique_ptr<ir::Model> Lowered(const program::Program& program) {
  const lowering::Argument x{
      .kind = lowering::Argument::Kind::kTensor, .name = "x", .axes = {{"batch", 1}, {"length", 8}, {"", kWidth}}};
  program::Lowered lowered = Lower(program, {.arguments = {x}}, *symbolics::BuiltinRegistry(), {});
  if (!lowered.errors.empty()) throw ir::Refusal(lowered.errors.front());
  return std::move(lowered.model);
}

void Optimize(ir::Model& model) { passes::RunPipeline(model, {.evaluator = aten::Evaluate}); }

std::unique_ptr<ir::Model> Finished(int64_t layers) {
  std::unique_ptr<ir::Model> model = Lowered(Transformer(layers));
  Optimize(*model);
  return model;
}

void Lowering(benchmark::State& state) {
  const torchscript::ScriptProgram program = Transformer(state.range());
  while (state.KeepRunning()) benchmark::DoNotOptimize(Lowered(program));
}

void Passes(benchmark::State& state) {
  const torchscript::ScriptProgram program = Transformer(state.range());
  while (state.KeepRunning()) {
    state.PauseTiming();
    const std::unique_ptr<ir::Model> model = Lowered(program);
    state.ResumeTiming();
    Optimize(*model);
  }
}

void Check(benchmark::State& state) {
  const std::unique_ptr<ir::Model> model = Finished(state.range());
  while (state.KeepRunning()) serialize::CheckStrictly(*model);
}

void Write(benchmark::State& state) {
  const std::unique_ptr<ir::Model> model = Finished(state.range());
  const std::filesystem::path path = std::filesystem::temp_directory_path() / "tsonnx_stage_benchmark.onnx";
  uint64_t bytes = 0;
  while (state.KeepRunning()) bytes += serialize::Save(*model, path).bytes;
  state.SetBytesProcessed(static_cast<int64_t>(bytes));
  std::filesystem::remove(path);
}

void AtTwoDepths(benchmark::Benchmark* stage) { stage->Arg(4)->Arg(40)->Unit(benchmark::kMillisecond)->UseRealTime(); }

BENCHMARK(Lowering)->Apply(AtTwoDepths);
BENCHMARK(Passes)->Apply(AtTwoDepths);
BENCHMARK(Check)->Apply(AtTwoDepths);
BENCHMARK(Write)->Apply(AtTwoDepths);

}  // namespace
}  // namespace tsonnx
