#include "lib/verify/user_inputs.h"

#include <ATen/ATen.h>

#include "absl/strings/str_join.h"
#include "lib/aten/aten_bridge.h"
#include "lib/program/compare.h"
#include "lib/program/names.h"
#include "lib/verify/numpy_files.h"

namespace tsonnx::verify {
namespace {

using lowering::Argument;
using program::Feeds;
using program::Sizes;

// NumPy makes float64 and int64 unasked, so floats are rounded, and any other dtype may change where no value does.
at::Tensor InDeclaredDType(const Argument& input, at::Tensor tensor) {
  if (ir::IsComplex(input.dtype) && tensor.is_floating_point() && tensor.dim() == std::ssize(input.axes) + 1 &&
      tensor.size(-1) == 2) {
    tensor = at::view_as_complex(tensor.to(at::kDouble).contiguous());
  }
  const at::ScalarType dtype = aten::ToAten(input.dtype);
  if (tensor.scalar_type() == dtype) return tensor;
  const bool holds_fractions = ir::IsFloating(input.dtype) || ir::IsComplex(input.dtype);
  const bool may_convert =
      !ir::IsQuantized(input.dtype) && !tensor.is_quantized() && (!tensor.is_complex() || ir::IsComplex(input.dtype));
  ir::Require(may_convert && (holds_fractions || tensor.to(dtype).to(at::kDouble).equal(tensor.to(at::kDouble))), "'",
              input.name, "' is ", program::TypeOf(tensor), ", with values that ", input.dtype, " does not hold");
  return tensor.to(dtype);
}

// Holds the inputs of one call to their declarations, and finds the sizes of the named axes.
class Fitter {
 public:
  at::Tensor Fit(const Argument& input, const at::Tensor& given) {
    const at::Tensor tensor = InDeclaredDType(input, given.cpu());
    const auto require = [&](bool holds, const auto&... why) {
      ir::Require(holds, "'", input.name, "' is ", program::TypeOf(given), ", but the input is ",
                  program::DeclaredType(input), why...);
    };
    require(tensor.dim() == std::ssize(input.axes));
    for (int64_t i = 0; i < tensor.dim(); ++i) {
      const Argument::Axis& axis = input.axes[i];
      if (axis.name.empty()) {
        require(tensor.size(i) == axis.size);
      } else if (input.kind == Argument::Kind::kTensor) {
        const int64_t size = sizes_.try_emplace(axis.name, tensor.size(i)).first->second;
        require(size == tensor.size(i), ", and another axis '", axis.name, "' has size ", size);
        if (axis.formula) followers_.push_back(axis);
      }
    }
    return tensor;
  }

  Sizes Finish(const program::Inputs& inputs) && {
    Sizes sizes = program::StartingSizes(inputs).front();
    for (const Argument::Axis& axis : followers_) {
      const auto& [name, factor] = *axis.formula->factors.begin();
      if (axis.formula->factors.size() == 1)
        sizes_.try_emplace(name, (sizes_[axis.name] - axis.formula->offset) / factor);
    }
    for (auto& [name, size] : sizes) {
      if (sizes_.contains(name)) size = sizes_[name];
      const ir::Bounds range = inputs.ranges.at(name);
      ir::Require(size >= range.lower && size <= range.upper, "the axis '", name, "' has size ", size,
                  ", which is outside its declared range");
    }
    for (const Argument::Axis& axis : followers_) {
      ir::Require(sizes_[axis.name] == program::SizeAt(axis, sizes), "the axis '", axis.name, "' has size ",
                  sizes_[axis.name], ", which does not fit that formula");
    }
    return sizes;
  }

 private:
  Sizes sizes_;
  std::vector<Argument::Axis> followers_;
};

void CheckNames(const Feeds& feeds, const std::vector<Argument*>& leaves, const std::vector<Argument>& inputs_of_file) {
  std::vector<std::string> names;
  for (const Argument* leaf : leaves) names.push_back(leaf->name);
  const auto refuse = [&](const auto&... reason) {
    ir::RefuseWithHint(absl::StrCat(reason...), absl::StrCat("the inputs are ", absl::StrJoin(names, ", ")));
  };
  for (const auto& [name, value] : feeds) {
    if (std::ranges::count(names, name) == 0) refuse("'", name, "' is no input of the model");
  }
  for (const Argument& input : inputs_of_file) {
    if (!input.optional && !feeds.contains(input.name) && std::ranges::count(names, input.name) > 0) {
      refuse("the input '", input.name, "' is missing");
    }
  }
}

Trial UserTrial(const program::Program& program, const program::Inputs& inputs,
                const std::vector<Argument>& inputs_of_file, const std::string& source,
                const std::function<Feeds()>& read) try {
  Feeds feeds = read();
  std::vector<Argument> arguments = inputs.arguments;
  const std::vector<Argument*> leaves = program::Leaves(arguments);
  if (auto unnamed = feeds.extract(""); unnamed) {
    ir::Require(leaves.size() == 1, "it is one array, but the model has ", leaves.size(), " inputs");
    feeds[leaves.front()->name] = unnamed.mapped();
  }
  CheckNames(feeds, leaves, inputs_of_file);
  Fitter fitter;
  for (const Argument* leaf : leaves) {
    if (!feeds.contains(leaf->name) && !leaf->optional) continue;
    c10::IValue& value = feeds[leaf->name];
    if (value.isNone() && leaf->optional) continue;
    const bool is_sequence = leaf->kind == Argument::Kind::kSequence;
    ir::Require(is_sequence ? value.isTensorList() : value.isTensor(), "'", leaf->name, "' must be ",
                is_sequence ? "a list of " : "", program::DeclaredType(*leaf));
    std::vector<at::Tensor> tensors = is_sequence ? value.toTensorVector() : std::vector{value.toTensor()};
    for (at::Tensor& tensor : tensors) tensor = fitter.Fit(*leaf, tensor);
    value = is_sequence ? c10::IValue(tensors) : tensors.front();
  }
  const Sizes sizes = std::move(fitter).Finish(inputs);
  return {sizes, absl::StrCat("on ", source), {[&program, &inputs, sizes, feeds] {
            return MakeSample(program.interface(), inputs, sizes, program::Filling::kResampled, feeds);
          }}};
} catch (const ir::Refusal& refusal) {
  ir::RefuseWithHint(absl::StrCat("cannot verify on ", source, ": ", refusal.what()), refusal.diagnostic().hint);
}

}  // namespace

std::vector<Trial> UserTrials(const program::Program& program, const program::Inputs& inputs,
                              const std::vector<Argument>& inputs_of_file, const VerifyOptions& options) {
  std::vector<Trial> trials;
  for (const std::vector<c10::IValue>& call : options.inputs) {
    trials.push_back(UserTrial(program, inputs, inputs_of_file, absl::StrCat("inputs[", trials.size(), "]"), [&] {
      ir::Require(call.size() == inputs.arguments.size(), "it has ", call.size(), " arguments, not ",
                  inputs.arguments.size());
      Feeds feeds;
      for (size_t i = 0; i < call.size(); ++i) program::Flatten(inputs.arguments[i], call[i], feeds);
      return feeds;
    }));
  }
  for (const std::filesystem::path& path : options.data) {
    trials.push_back(UserTrial(program, inputs, inputs_of_file, absl::StrCat("'", path.string(), "'"),
                               [&] { return ReadArrays(path); }));
  }
  return trials;
}

}  // namespace tsonnx::verify
