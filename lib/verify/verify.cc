#include "lib/verify/verify.h"

#include "absl/strings/str_join.h"
#include "lib/api/failure.h"
#include "lib/api/names.h"
#include "lib/verify/compare.h"
#include "lib/verify/culprit.h"
#include "lib/verify/samples.h"
#include "lib/verify/sides.h"

namespace tsonnx {
namespace verify {
namespace {

using lowering::Argument;

class Verifier {
 public:
  Verifier(const api::Job& job, const Session& session, const VerifyOptions& options)
      : job_(job), session_(session), options_(options) {}

  Report Run(std::vector<Sizes> others = {}) && {
    const std::vector<Sizes> candidates = StartingSizes(job_);
    const auto start =
        std::ranges::find_if(candidates, [&](const Sizes& sizes) { return Try(sizes, Filling::kExample); });
    if (start == candidates.end()) {
      ir::RefuseWithHint(absl::StrCat("cannot verify: PyTorch rejects the inputs at ", ToString(candidates.front()),
                                      " (", rejection_, ")"),
                         "give each dynamic axis an example size, as in float32[batch=2,length=16]");
    }
    report_.trials.push_back(ToString(*start));
    Try(*start, Filling::kResampled);
    std::ranges::move(OtherSizes(*start), std::back_inserter(others));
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
      expected = RunInTorch(job_, std::move(sample.arguments));
    } catch (const std::exception& exception) {
      rejection_ = api::Summarize(exception);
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
    Sample sample = MakeSample(job_, sizes, filling);
    sample.feeds.merge(WeightsOf(job_));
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
    const auto found = api::Catching([&] {
      std::optional<Diagnostic> culprit = FirstDivergingOperator(job_, sample, options_);
      return culprit || options_.file.empty() ? culprit : FirstDifferingWeight(job_, options_);
    });
    if (found.ok() && found->has_value()) {
      report_.mismatches.insert(report_.mismatches.begin(), **found);
    } else if (job_.eager) {
      report_.mismatches.back().hint =
          "tracing has probably baked a size or a branch: compile that part with torch.jit.script, or make the axis "
          "static";
    }
  }

  const api::Job& job_;
  const Session& session_;
  const VerifyOptions& options_;
  Report report_;
  std::string rejection_;
};

Input AsSpec(const Argument& input, const c10::TypePtr& type) {
  ir::Require(input.kind == Argument::Kind::kTensor, "the file's input '", input.name,
              "' is not a plain tensor, so --input must describe the inputs");
  if (type->isSubtypeOf(*c10::NumberType::get()) || type->kind() == c10::TypeKind::BoolType)
    return Input::Spec(type->str());
  const auto append = [](std::string* text, const Argument::Axis& axis) {
    absl::StrAppend(text, axis.size ? absl::StrCat(*axis.size) : "?");
  };
  return Input::Spec(absl::StrCat(input.dtype, "[", absl::StrJoin(input.axes, ",", append), "]"));
}

void AdoptInterface(api::Job& job, std::vector<Argument> inputs) {
  std::erase_if(inputs, [weights = WeightsOf(job)](const Argument& input) { return weights.contains(input.name); });
  if (job.options.inputs.empty()) {
    const std::vector<api::Parameter> parameters = api::Parameters(job);
    for (size_t i = 0; i < inputs.size(); ++i) {
      job.options.inputs.push_back(AsSpec(inputs[i], i < parameters.size() ? parameters[i].type : c10::AnyType::get()));
    }
  }
  api::DeclareInputs(job);
  const std::vector<Argument*> leaves = api::Leaves(job.program.arguments);
  for (const Argument& input : inputs) {
    if (leaves.size() == inputs.size()) job.options.input_names.push_back(input.name);
    for (size_t axis = 0; axis < input.axes.size(); ++axis) {
      if (!input.axes[axis].size)
        job.options.dynamic_axes[input.name][static_cast<int64_t>(axis)] = input.axes[axis].name;
    }
  }
  api::DeclareInputs(job);
}

}  // namespace

Report VerifyFile(api::Job job, const VerifyOptions& options) {
  const Session session(options.file, {.library = options.onnxruntime});
  AdoptInterface(job, session.inputs());
  return Verifier(job, session, options).Run();
}

}  // namespace verify

absl::StatusOr<Report> Verify(const Model& model, const VerifyOptions& options) {
  return api::Catching([&] {
    const auto session = options.file.empty()
                             ? verify::OpenInRuntime(model, options.onnxruntime)
                             : std::make_unique<verify::Session>(
                                   options.file, verify::Session::Settings{.library = options.onnxruntime});
    const auto& exported = api::Access::Impl(model);
    return verify::Verifier(exported.job, *session, options).Run(exported.wrong_sizes);
  });
}

}  // namespace tsonnx
