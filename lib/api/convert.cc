#include "lib/api/convert.h"

#include <absl/strings/match.h>
#include <unistd.h>

#include <cerrno>

#include "lib/api/extensions.h"
#include "lib/api/rewrites.h"
#include "lib/archive/records.h"
#include "lib/ir/nearest.h"
#include "lib/program/failure.h"
#include "lib/pt2/archive.h"
#include "lib/serialize/serialize.h"
#include "lib/torchscript/script_program.h"

namespace tsonnx::api {
namespace {

program::Given ToGiven(const Input& input) {
  using enum program::Given::Kind;
  return {.kind = Access::IsSpec(input)       ? kSpec
                  : Access::IsConstant(input) ? kConstant
                                              : kExample,
          .value = Access::ValueOf(input)};
}

lowering::Weights WeightsOf(const ExportOptions& options) {
  if (!options.export_params) return lowering::Weights::kInputs;
  return options.keep_initializers_as_inputs ? lowering::Weights::kInputsWithDefaults : lowering::Weights::kConstants;
}

int WeightBitsOf(const std::string& quantize) {
  if (quantize.empty()) return 0;
  ir::RequireOneOf("quantization", quantize, std::array<std::string, 2>{"int8", "int4"});
  return quantize == "int8" ? 8 : 4;
}

passes::Options PassOptionsOf(const ExportOptions& options) {
  return {.opset = options.opset,
          .optimize = options.optimize,
          .fold_weights = options.fold_weights,
          .stft_as_convolution = options.stft_as_convolution,
          .target = target::Target::Named(options.target, options.without),
          .float16 =
              ir::RequireOneOf("precision", options.precision, std::array<std::string, 2>{"float32", "float16"}) == 1,
          .weight_bits = WeightBitsOf(options.quantize)};
}

void RequireCompatible(const driver::Job& job) {
  const char* option = job.passes.float16                      ? "precision"
                       : job.passes.weight_bits != 0           ? "quantize"
                       : job.state != program::State::kRefused ? "state"
                                                               : nullptr;
  if (option == nullptr || job.weights == lowering::Weights::kConstants) return;
  ir::RefuseWithHint(absl::StrCat("'", option, "' cannot go together with weights that are inputs"),
                     "leave export_params on, and keep_initializers_as_inputs off");
}

// A key that the user gives wins.
void AddExtraFiles(driver::Job& job) {
  const std::shared_ptr<const archive::Records>& records = job.program->interface().archive;
  ir::Require(records != nullptr, "only an archive has extra files");
  for (const auto& [name, contents] : records->ExtraFiles()) {
    if (serialize::IsUtf8(name + contents) && !absl::StrContains(contents, '\0')) job.metadata.emplace(name, contents);
  }
}

absl::StatusCode CodeForLoading(const std::filesystem::path& path, const absl::Status& status) {
  if (access(path.c_str(), R_OK) != 0) return absl::ErrnoToStatusCode(errno);
  const bool is_unreadable =
      absl::IsInvalidArgument(status) && Diagnostics(status).front().reason.starts_with("cannot load");
  return is_unreadable ? absl::StatusCode::kDataLoss : status.code();
}

}  // namespace

driver::Job ToJob(std::shared_ptr<const program::Program> program, const ExportOptions& options) {
  driver::Job job{.program = std::move(program),
                  .declaration = {.input_names = options.input_names,
                                  .output_names = options.output_names,
                                  .dynamic_axes = options.dynamic_axes},
                  .weights = WeightsOf(options),
                  .passes = PassOptionsOf(options),
                  .custom_opsets = options.custom_opsets,
                  .metadata = options.metadata,
                  .state = options.state ? program::State::kKept : program::State::kRefused,
                  .outputs = options.outputs,
                  .strict = options.strict,
                  .dump = options.dump};
  RequireCompatible(job);
  std::ranges::transform(options.inputs, std::back_inserter(job.declaration.inputs), ToGiven);
  for (const auto& [name, range] : options.axis_ranges) job.declaration.ranges[name] = {range.min, range.max};
  if (!options.symbolics.empty()) {
    job.add_symbolics = [own = options.symbolics](lowering::Registry& registry) {
      RegisterCustomSymbolics(registry, own);
    };
  }
  for (size_t i = 0; i < options.passes.size(); ++i) {
    job.first_passes.emplace_back([pass = options.passes[i], i](ir::Model& model) { RunCustomPass(model, pass, i); });
  }
  for (const custom::Rewrite& rewrite : options.rewrites) {
    (rewrite.stage == custom::Stage::kFirst ? job.first_passes : job.last_passes)
        .emplace_back([rewrite](ir::Model& model) { RunRewrite(model, rewrite); });
  }
  if (options.progress) {
    job.progress = [goes_on = options.progress](std::string_view stage) {
      if (!goes_on(stage)) throw program::Cancelled();
    };
  }
  return job;
}

Model ExportProgram(std::shared_ptr<const program::Program> program, const ExportOptions& options,
                    const std::filesystem::path& archive) {
  return ExportJob(ToJob(std::move(program), options), options, archive);
}

Model ExportJob(driver::Job job, const ExportOptions& options, const std::filesystem::path& archive) {
  if (!options.cut_at.empty()) job.program = job.program->CutAt(options.cut_at);
  if (options.extra_files) AddExtraFiles(job);
  driver::Exported exported = driver::Run(job);
  return Access::Wrap<Model>(
      std::make_shared<Access::ModelImpl>(std::move(job), std::move(exported), options.source_lines, archive));
}

std::shared_ptr<const program::Program> OpenArchive(const std::filesystem::path& path, const ExportOptions& options) {
  if (options.progress && !options.progress("loading")) throw program::Cancelled();
  try {
    if (pt2::IsArchive(path)) return pt2::FromArchive(path, options.method, options.mode);
    return torchscript::FromArchive(path, options.method, options.mode);
  } catch (...) {
    const absl::Status status = program::CurrentExceptionAsStatus();
    throw program::Failure(Diagnostics(status), CodeForLoading(path, status));
  }
}

void RequireIntactWeights(const program::Program& program) {
  if (program.interface().archive == nullptr) return;
  try {
    program.interface().archive->Confirm();
  } catch (const ir::Refusal& refusal) {
    throw program::Failure(
        {{.reason = absl::StrCat("cannot read the archive: ", refusal.what()), .hint = refusal.diagnostic().hint}},
        absl::StatusCode::kDataLoss);
  }
}

int DefaultOpset(const ExportOptions& options) {
  constexpr int kWithBlocks = 21;
  const bool dequantizes =
      !options.quantize.empty() && !target::Target::Named(options.target, options.without).HasBlockProducts();
  return dequantizes ? kWithBlocks : ExportOptions().opset;
}

}  // namespace tsonnx::api
