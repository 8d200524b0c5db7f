#include "lib/verify/verify.h"

#include "absl/strings/str_join.h"
#include "lib/aten/errors.h"
#include "lib/program/compare.h"
#include "lib/program/failure.h"
#include "lib/program/names.h"
#include "lib/program/samples.h"
#include "lib/verify/culprit.h"
#include "lib/verify/session.h"

namespace tsonnx::verify {
namespace {

using lowering::Argument;
using program::Difference;
using program::Filling;
using program::Sample;
using program::Sizes;
using program::ToString;

// For a file that takes its weights as inputs.
program::Feeds WeightFeeds(const program::Program& program) {
  program::Feeds feeds;
  for (const program::Weight& weight : program.Weights()) feeds[weight.name] = weight.tensor;
  return feeds;
}

class Verifier {
 public:
  Verifier(const driver::Job& job, const program::Inputs& inputs, const Session& session, const VerifyOptions& options)
      : job_(job), inputs_(inputs), session_(session), options_(options) {}

  Report Run() && {
    const std::vector<Sizes> candidates = StartingSizes(inputs_);
    const auto start =
        std::ranges::find_if(candidates, [&](const Sizes& sizes) { return Try(sizes, Filling::kExample); });
    if (start == candidates.end()) {
      ir::RefuseWithHint(absl::StrCat("cannot verify: PyTorch rejects the inputs at ", ToString(candidates.front()),
                                      " (", rejection_, ")"),
                         "give each dynamic axis an example size, as in float32[batch=2,length=16]");
    }
    report_.trials.push_back(ToString(*start));
    Try(*start, Filling::kResampled);
    std::vector<Sizes> others = job_.program->interface().sizes_of_other_sides;
    for (const Sizes& sizes : program::OtherSizes(*start, inputs_.ranges)) {
      if (std::ranges::count(others, sizes) == 0) others.push_back(sizes);
    }
    for (const Sizes& sizes : others) {
      if (!report_.agrees()) break;
      const bool ran = Try(sizes, Filling::kResampled) || Try(sizes, Filling::kSmallIndices);
      (ran ? report_.trials : report_.skipped).push_back(ToString(sizes));
    }
    return std::move(report_);
  }

 private:
  // Says whether PyTorch accepts the inputs.
  bool Try(const Sizes& sizes, Filling filling) {
    if (!report_.agrees()) return true;
    Sample sample = Make(sizes, filling);
    c10::IValue expected;
    try {
      expected = job_.program->Run(std::move(sample.arguments));
    } catch (const std::exception& exception) {
      rejection_ = aten::Summarize(exception);
      return false;
    }
    const std::string where = absl::StrCat("at ", ToString(sizes), ", ");
    try {
      for (const Difference& difference : CompareOutputs(expected, session_.Run(sample.feeds), options_)) {
        Record(difference, where);
      }
    } catch (const ir::Refusal& refusal) {
      report_.mismatches.push_back({.reason = absl::StrCat(where, refusal.what())});
    }
    if (!report_.agrees()) Explain(Make(sizes, filling));
    return true;
  }

  Sample Make(const Sizes& sizes, Filling filling) const {
    Sample sample = MakeSample(job_.program->interface(), inputs_, sizes, filling);
    sample.feeds.merge(WeightFeeds(*job_.program));
    return sample;
  }

  void Record(const Difference& difference, const std::string& where) {
    auto output = std::ranges::find(report_.outputs, difference.output, &Report::Output::name);
    if (output == report_.outputs.end()) output = report_.outputs.insert(output, {.name = difference.output});
    output->max_error = std::max(output->max_error, difference.max_error);
    if (difference.fault.empty()) return;
    report_.mismatches.push_back(
        {.reason = absl::StrCat(where, "the output '", difference.output, "' ", difference.fault)});
  }

  void Explain(const Sample& sample) {
    const auto found = program::Catching([&] {
      std::optional<Diagnostic> culprit = FirstDivergingOperator(job_, sample, options_);
      return culprit || options_.file.empty() ? culprit : FirstDifferingWeight(job_, options_);
    });
    if (found.ok() && found->has_value()) {
      report_.mismatches.insert(report_.mismatches.begin(), **found);
    } else {
      report_.mismatches.back().hint = job_.program->interface().mismatch_hint;
    }
  }

  const driver::Job& job_;
  const program::Inputs& inputs_;
  const Session& session_;
  const VerifyOptions& options_;
  Report report_;
  std::string rejection_;
};

std::string AsSpec(const Argument& input, const c10::TypePtr& type) {
  ir::Require(input.kind == Argument::Kind::kTensor, "the file's input '", input.name,
              "' is not a plain tensor, so --input must describe the inputs");
  if (type->isSubtypeOf(*c10::NumberType::get()) || type->kind() == c10::TypeKind::BoolType) return type->str();
  const auto append = [](std::string* text, const Argument::Axis& axis) {
    absl::StrAppend(text, axis.size ? absl::StrCat(*axis.size) : "?");
  };
  return absl::StrCat(input.dtype, "[", absl::StrJoin(input.axes, ",", append), "]");
}

void AdoptInterface(driver::Job& job, std::vector<Argument> inputs) {
  std::erase_if(inputs,
                [weights = WeightFeeds(*job.program)](const Argument& input) { return weights.contains(input.name); });
  const program::Interface& interface = job.program->interface();
  program::Declaration& declaration = job.declaration;
  if (declaration.inputs.empty() && interface.examples.empty()) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const c10::TypePtr type = i < interface.parameters.size() ? interface.parameters[i].type : c10::AnyType::get();
      declaration.inputs.push_back({program::Given::Kind::kSpec, AsSpec(inputs[i], type)});
    }
  }
  program::Inputs declared = DeclareInputs(interface, declaration);
  const bool takes_names = program::Leaves(declared.arguments).size() == inputs.size();
  for (const Argument& input : inputs) {
    if (takes_names) declaration.input_names.push_back(input.name);
    for (int64_t axis = 0; axis < std::ssize(input.axes); ++axis) {
      if (!input.axes[axis].size) declaration.dynamic_axes[input.name][axis] = input.axes[axis].name;
    }
  }
}

}  // namespace

Report VerifyExport(driver::Job job, const driver::Exported& exported, const VerifyOptions& options) {
  job.dump = nullptr;
  if (exported.has_dropout) job.program = job.program->WithoutDropout();
  const auto open = [&] {
    if (!options.file.empty())
      return std::make_unique<Session>(options.file, Session::Settings{.library = options.onnxruntime});
    return OpenInRuntime(exported.has_dropout ? *driver::Run(job).graph : *exported.graph, options.onnxruntime);
  };
  return Verifier(job, exported.inputs, *open(), options).Run();
}

Report VerifyFile(driver::Job job, const VerifyOptions& options) {
  const Session session(options.file, {.library = options.onnxruntime});
  AdoptInterface(job, session.inputs());
  return Verifier(job, DeclareInputs(job.program->interface(), job.declaration), session, options).Run();
}

}  // namespace tsonnx::verify
