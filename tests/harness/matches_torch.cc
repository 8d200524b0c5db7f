#include "tests/harness/matches_torch.h"

#include <ATen/ATen.h>

#include <cstdlib>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "lib/aten/aten_bridge.h"
#include "lib/serialize/serialize.h"
#include "lib/verify/session.h"
#include "tests/harness/onnx_file.h"
#include "tests/harness/subject.h"

namespace tsonnx::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

struct Mismatch : std::runtime_error {
  using runtime_error::runtime_error;
};

template <typename... Parts>
void Expect(bool condition, const Parts&... parts) {
  if (!condition) throw Mismatch(c10::str(parts...));
}

std::string Brief(const std::exception& error) {
  constexpr size_t kLength = 700;
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  return std::string(torch_error != nullptr ? torch_error->what_without_backtrace() : error.what()).substr(0, kLength);
}

// Every tensor and number in a value, as the file holds it.
void AppendLeaves(const c10::IValue& value, std::vector<at::Tensor>& leaves) {
  if (value.isTensor() && value.toTensor().defined()) {
    const at::Tensor tensor = value.toTensor().is_quantized() ? value.toTensor().dequantize() : value.toTensor();
    leaves.push_back(tensor.is_complex() ? at::view_as_real(tensor.resolve_conj()) : tensor);
  } else if (value.isScalar()) {
    AppendLeaves(at::scalar_tensor(value.toScalar(), value.toScalar().type()), leaves);
  } else if (value.isTuple()) {
    for (const c10::IValue& item : value.toTupleRef().elements()) AppendLeaves(item, leaves);
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) AppendLeaves(item, leaves);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) AppendLeaves(entry.value(), leaves);
  }
}

void CompareTensors(size_t index, const at::Tensor& got, const at::Tensor& expected, const Settings& settings) {
  Expect(got.scalar_type() == expected.scalar_type(), "result ", index, " is ", got.scalar_type(), ", not ",
         expected.scalar_type());
  Expect(got.sizes() == expected.sizes(), "result ", index, " has shape ", got.sizes(), ", not ", expected.sizes());
  if (!settings.compare_values) return;
  const double floor = got.scalar_type() == at::kHalf ? 4e-3 : got.scalar_type() == at::kBFloat16 ? 3e-2 : 0;
  const at::Tensor agrees = !got.is_floating_point() ? got == expected
                                                     : at::isclose(got.to(at::kDouble), expected.to(at::kDouble),
                                                                   std::max(settings.rtol, floor),
                                                                   std::max(settings.atol, floor), /*equal_nan=*/true);
  if (agrees.all().item<bool>()) return;
  const int64_t first = agrees.flatten().to(at::kByte).argmin().item<int64_t>();
  Expect(false, "result ", index, " of shape ", got.sizes(), " has ", got.flatten()[first].item(), " at ", first,
         ", not ", expected.flatten()[first].item());
}

void CompareDeclaredShape(const ir::OutputDeclaration& declared, const at::Tensor& got, const Sizes& sizes) {
  if (!declared.type.shape) return;
  const ir::Dims& shape = *declared.type.shape;
  bool agrees = std::ssize(shape) == got.dim();
  for (int64_t axis = 0; agrees && axis < got.dim(); ++axis) {
    const ir::Symbol* symbol = shape[axis].symbol();
    const std::optional<int64_t> size =
        symbol != nullptr && !symbol->name.empty() ? sizes.at(symbol->name) : shape[axis].known();
    agrees = size.value_or(got.size(axis)) == got.size(axis);
  }
  Expect(agrees, declared.name, " is declared ", declared.type.ToString(), " but has shape ", got.sizes());
}

// A number goes in as a 0-d tensor, and a complex tensor as pairs.
c10::IValue AsStored(const c10::IValue& input) {
  if (!input.isTensor() && !input.isScalar()) return input;
  std::vector<at::Tensor> leaves;
  AppendLeaves(input, leaves);
  return leaves.front();
}

std::vector<c10::IValue> RunIn(const verify::Session& session, program::Feeds inputs) {
  for (auto& [name, input] : inputs) input = AsStored(input);
  std::vector<c10::IValue> outputs;
  for (program::NamedValue& output : session.Run(inputs)) outputs.push_back(std::move(output.value));
  return outputs;
}

// An older runtime gets the newest opset that it takes.
Settings ForRuntime(Settings settings) {
  if (const char* newest = std::getenv("TSONNX_NEWEST_OPSET"))
    settings.opset = std::min(settings.opset, std::stoi(newest));
  return settings;
}

struct Run {
  Sizes sizes;
  int index;
  c10::IValue expected;
};

void CompareRun(const Subject& subject, const ir::Model& model, const verify::Session& session, const Run& run,
                const Settings& settings) {
  const std::vector<c10::IValue> outputs = RunIn(session, subject.Inputs(run.sizes, run.index));
  std::vector<at::Tensor> got, expected;
  AppendLeaves(c10::ivalue::Tuple::create(outputs), got);
  AppendLeaves(run.expected, expected);
  Expect(got.size() == expected.size(), got.size(), " results, not ", expected.size());
  for (size_t i = 0; i < got.size(); ++i) CompareTensors(i, got[i], expected[i], settings);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].isTensor()) CompareDeclaredShape(model.outputs[i], outputs[i].toTensor(), run.sizes);
  }
}

program::Lowered ExportOrThrow(const Subject& subject, const std::optional<Sizes>& static_sizes = std::nullopt) {
  program::Lowered lowered = subject.Export(static_sizes);
  if (lowered.model && std::getenv("TSONNX_SHOW_GRAPHS") != nullptr)
    std::cerr << serialize::ToText(*lowered.model) << '\n';
  Expect(lowered.errors.empty(), "refused: ", ToText(lowered.errors));
  return lowered;
}

}  // namespace

AssertionResult MatchesTorch(const std::string& program, const std::vector<std::string>& inputs,
                             const Settings& settings) {
  std::string stage = "compiling";
  try {
    const Subject subject(program, inputs, ForRuntime(settings));
    const std::vector<Sizes> all_sizes = subject.Runs();
    std::vector<Run> runs;
    std::string rejection;
    for (int i = 0; i < std::ssize(all_sizes); ++i) {
      try {
        runs.push_back({all_sizes[i], i, subject.Reference(all_sizes[i], i)});
      } catch (const std::exception& error) {
        const std::string_view message = error.what();
        if (rejection.empty()) rejection = message.substr(std::min(message.rfind("RuntimeError"), message.size() - 1));
      }
    }
    Expect(runs.size() >= std::min<size_t>(2, all_sizes.size()), "libtorch rejects the inputs: ", rejection);

    for (const bool dynamic : {true, false}) {
      if (!dynamic && runs.front().sizes.empty()) break;
      stage = dynamic ? "with dynamic axes" : "with static axes";
      const program::Lowered lowered =
          ExportOrThrow(subject, dynamic ? std::nullopt : std::optional(runs.front().sizes));
      const verify::Session session(std::span<const char>(BytesOf(*lowered.model)), {.threads = 1});
      for (const Run& run : std::span(runs).first(dynamic ? runs.size() : 1)) {
        stage = absl::StrCat(dynamic ? "dynamic" : "static", " run ", run.index, " (",
                             absl::StrJoin(run.sizes, ",", absl::PairFormatter("=")), ")");
        CompareRun(subject, *lowered.model, session, run, settings);
      }
    }
  } catch (const std::exception& error) {
    return AssertionFailure() << stage << ": " << Brief(error);
  }
  return AssertionSuccess();
}

AssertionResult IsRefused(const std::string& program, const std::vector<std::string>& inputs,
                          const std::string& expected, const Settings& settings) {
  const std::string errors = ToText(Subject(program, inputs, settings).Export().errors);
  if (errors.empty()) return AssertionFailure() << "it was exported";
  if (!absl::StrContains(errors, expected)) return AssertionFailure() << "it was refused otherwise: " << errors;
  return AssertionSuccess();
}

Exported ExportOf(const std::string& program, const std::vector<std::string>& inputs, const Settings& settings) {
  const program::Lowered lowered = ExportOrThrow(Subject(program, inputs, settings));
  Exported exported;
  ir::ForEachNode(lowered.model->main, [&](const ir::Node& node) { exported.ops.push_back(node.op); });
  for (const ir::OutputDeclaration& output : lowered.model->outputs)
    exported.output_types.push_back(output.type.ToString());
  for (const ir::Diagnostic& warning : lowered.warnings) exported.warnings.push_back(ToText({warning}));
  for (const ir::Diagnostic& assumption : lowered.assumptions) exported.assumptions.push_back(ToText({assumption}));
  return exported;
}

std::vector<std::vector<double>> RunExported(const std::string& program, const std::vector<std::string>& inputs,
                                             const Settings& settings) {
  const Subject subject(program, inputs, ForRuntime(settings));
  const verify::Session session(std::span<const char>(BytesOf(*ExportOrThrow(subject).model)), {.threads = 1});
  std::vector<at::Tensor> outputs;
  AppendLeaves(c10::ivalue::Tuple::create(RunIn(session, subject.Inputs(subject.Runs().front(), 0))), outputs);
  std::vector<std::vector<double>> values;
  for (const at::Tensor& output : outputs) values.push_back(aten::FromAten(output).ToDoubles());
  return values;
}

}  // namespace tsonnx::testing
