#include "tests/harness/subject.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/frontend/resolver.h>
#include <torch/csrc/jit/ir/irparser.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/aten/evaluate.h"
#include "lib/serialize/serialize.h"
#include "lib/torchscript/script_program.h"
#include "passes/pipeline.h"
#include "tests/harness/coverage.h"

namespace tsonnx::testing {
namespace {

namespace jit = torch::jit;

// `torch.float32`, `torch.channels_last`: what Python gives the compiler as numbers.
std::optional<int64_t> TorchConstant(const std::string& name) {
  static const std::map<std::string, int64_t> kOthers = {{"long", 4},
                                                         {"int", 3},
                                                         {"half", 5},
                                                         {"float", 6},
                                                         {"double", 7},
                                                         {"strided", 0},
                                                         {"contiguous_format", 0},
                                                         {"preserve_format", 1},
                                                         {"channels_last", 2}};
  for (int i = 0; i <= static_cast<int>(ir::DType::kQInt32); ++i) {
    if (ir::Name(static_cast<ir::DType>(i)) == name) return ir::TorchCode(static_cast<ir::DType>(i));
  }
  return kOthers.contains(name) ? std::optional(kOthers.at(name)) : std::nullopt;
}

// `torch`, `math` and `ops`, for a compiler that has no Python to ask.
class Namespace : public jit::SugaredValue {
 public:
  explicit Namespace(std::string name) : name_(std::move(name)) {}

  std::string kind() const override { return name_; }

  jit::SugaredValuePtr attr(const jit::SourceRange& at, jit::GraphFunction& function,
                            const std::string& field) override {
    if (name_ == "ops") return std::make_shared<jit::BuiltinModule>(field);
    if (field == "ops" || field == "jit") return std::make_shared<Namespace>(field);
    if (name_ == "jit") {
      return jit::SpecialFormValue::create(field == "annotate"     ? c10::prim::annotate
                                           : field == "isinstance" ? c10::prim::isinstance
                                                                   : c10::prim::fork);
    }
    if (const auto constant = TorchConstant(field))
      return std::make_shared<jit::SimpleValue>(function.graph()->insertConstant(*constant, at));
    return jit::BuiltinModule("aten").attr(at, function, field);
  }

 private:
  std::string name_;
};

struct Resolver : jit::Resolver {
  jit::SugaredValuePtr resolveValue(const std::string& name, jit::GraphFunction&, const jit::SourceRange&) override {
    if (name.ends_with("Error") || name == "Exception") return std::make_shared<jit::ExceptionValue>(name);
    return name == "torch" || name == "math" || name == "ops" ? std::make_shared<Namespace>(name) : nullptr;
  }
};

// The lines of a program, with the indentation that they share replaced by `indent`.
std::string Reindent(const std::string& program, const std::string& indent) {
  const std::vector<std::string_view> lines = absl::StrSplit(program, '\n', absl::SkipWhitespace());
  size_t shared = std::string::npos;
  for (const std::string_view line : lines) shared = std::min(shared, line.find_first_not_of(' '));
  std::string text;
  for (const std::string_view line : lines) absl::StrAppend(&text, indent, line.substr(shared), "\n");
  return text;
}

std::string ToSource(const std::string& program, const std::vector<InputSpec>& inputs) {
  if (absl::StripLeadingAsciiWhitespace(program).starts_with("def ")) return Reindent(program, "");
  const std::string parameters = absl::StrJoin(inputs, ", ", [](std::string* out, const InputSpec& input) {
    absl::StrAppend(out, input.name(), ": ", input.Annotation());
  });
  const std::string body = absl::StrContains(program, "return ") ? program : absl::StrCat("return (", program, ")");
  return absl::StrCat("def forward(", parameters, "):\n", Reindent(body, "  "));
}

}  // namespace

Subject::Subject(const std::string& program, const std::vector<std::string>& inputs, Settings settings)
    : settings_(std::move(settings)),
      inputs_(inputs.begin(), inputs.end()),
      unit_(std::make_shared<jit::CompilationUnit>()) {
  if (absl::StripLeadingAsciiWhitespace(program).starts_with("graph(")) {
    graph_ = std::make_shared<jit::Graph>();
    jit::parseIR(Reindent(program, ""), graph_.get());
    return;
  }
  const auto functions = unit_->define(std::nullopt, ToSource(program, inputs_), std::make_shared<Resolver>(), nullptr);
  graph_ = jit::toGraphFunction(*functions.back()).graph();
}

std::vector<Sizes> Subject::Runs() const {
  std::vector<std::string> axes;
  for (const InputSpec& input : inputs_) {
    for (const std::string& name : input.AxisNames()) {
      if (std::ranges::count(axes, name) == 0) axes.push_back(name);
    }
  }
  std::vector<std::vector<int64_t>> rows = settings_.sizes;
  if (rows.empty()) {
    rows = {{3, 4, 5, 6, 7}, {7, 2, 6, 3, 5}, {4, 9, 2, 8, 3}, {1}};
    for (size_t axis = 0; axis < axes.size(); ++axis) rows.emplace_back(axes.size(), 3).at(axis) = 0;
  }
  std::vector<Sizes> runs;
  for (const std::vector<int64_t>& row : rows) {
    Sizes& sizes = runs.emplace_back();
    for (size_t axis = 0; axis < axes.size(); ++axis) sizes[axes[axis]] = row.at(std::min(axis, row.size() - 1));
  }
  return runs;
}

std::map<std::string, c10::IValue> Subject::Inputs(const Sizes& sizes, int run) const {
  std::map<std::string, c10::IValue> values;
  for (const InputSpec& input : inputs_) values[input.name()] = input.Sample(sizes, run);
  return values;
}

c10::IValue Subject::Reference(const Sizes& sizes, int run) const {
  const at::NoGradGuard no_grad;
  const jit::GraphOptimizerEnabledGuard as_written(false);
  jit::Stack stack;
  for (const InputSpec& input : inputs_) stack.push_back(input.Sample(sizes, run));
  const jit::Code code(graph_, "reference");
  jit::InterpreterState(code).run(stack);
  return stack.size() == 1 ? stack.front() : c10::ivalue::Tuple::create(std::move(stack));
}

program::Lowered Subject::Export(const std::optional<Sizes>& static_sizes) const {
  program::Inputs declared;
  for (const InputSpec& input : inputs_) declared.arguments.push_back(input.ToArgument(static_sizes));
  program::Lowered lowered =
      Lower(torchscript::ScriptProgram({.graph = graph_}), declared, TestedRegistry(), {.on_symbolic = MarkReached});
  if (!lowered.model) return lowered;
  try {
    passes::RunPipeline(*lowered.model, {.opset = settings_.opset,
                                         .optimize = settings_.optimize,
                                         .stft_as_convolution = settings_.stft_as_convolution,
                                         .evaluator = aten::Evaluate});
    serialize::CheckStrictly(*lowered.model, {.declare_all_types = true});
  } catch (const ir::Refusal& refusal) {
    lowered.errors.push_back(refusal.diagnostic());
  }
  return lowered;
}

std::string ToText(const std::vector<ir::Diagnostic>& diagnostics) {
  return absl::StrJoin(diagnostics, "\n", [](std::string* out, const ir::Diagnostic& diagnostic) {
    if (diagnostic.origin) absl::StrAppend(out, diagnostic.origin->op, ": ");
    absl::StrAppend(out, diagnostic.reason, diagnostic.hint.empty() ? "" : "; ", diagnostic.hint);
  });
}

}  // namespace tsonnx::testing
