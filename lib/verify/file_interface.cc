#include "lib/verify/file_interface.h"

#include <set>

#include "absl/strings/str_join.h"
#include "lib/program/names.h"

namespace tsonnx::verify {
namespace {

using lowering::Argument;

std::string AsSpec(const Argument& input, const c10::TypePtr& type) {
  ir::Require(input.kind == Argument::Kind::kTensor, "the file's input '", input.name,
              "' is not a plain tensor, so --input must describe the inputs");
  if (type->isSubtypeOf(*c10::NumberType::get()) || type->kind() == c10::TypeKind::BoolType) return type->str();
  const auto append = [](std::string* text, const Argument::Axis& axis) {
    absl::StrAppend(text, axis.size ? absl::StrCat(*axis.size) : "?");
  };
  return absl::StrCat(input.dtype, "[", absl::StrJoin(input.axes, ",", append), "]");
}

// For each of our names, the file's input or null. Where the file has fewer, only those that `fits` go together.
std::vector<const Argument*> Assign(const std::vector<std::string>& names, const std::vector<Argument>& inputs,
                                    const std::function<bool(size_t, const Argument&)>& fits) {
  std::vector<const Argument*> assigned(names.size());
  std::vector<const Argument*> unnamed;
  for (const Argument& input : inputs) {
    const auto same = std::ranges::find(names, input.name);
    (same != names.end() ? assigned[same - names.begin()] : unnamed.emplace_back()) = &input;
  }
  size_t places = 0;
  for (size_t i = 0; i < names.size() && inputs.size() < names.size(); ++i) {
    const auto may_be_it = [&](const Argument* input) { return fits(i, *input); };
    places += assigned[i] == nullptr && std::ranges::any_of(unnamed, may_be_it) ? 1 : 0;
  }
  if (places > unnamed.size()) {
    ir::RefuseWithHint(absl::StrCat("the file lacks some of the model's inputs, and its '", unnamed.front()->name,
                                    "' could be any of several"),
                       absl::StrCat("give the file's inputs the model's names: ", absl::StrJoin(names, ", ")));
  }
  auto next = unnamed.begin();
  for (size_t i = 0; i < names.size() && next != unnamed.end(); ++i) {
    if (assigned[i] == nullptr && (inputs.size() >= names.size() || fits(i, **next))) assigned[i] = *next++;
  }
  if (next != unnamed.end()) {
    ir::RefuseWithHint(absl::StrCat("the file has an input '", (*next)->name, "' that the model lacks"),
                       absl::StrCat("the model's inputs are ", absl::StrJoin(names, ", ")));
  }
  return assigned;
}

std::vector<const Argument*> AssignLeaves(std::vector<Argument> arguments, const std::vector<Argument>& inputs) {
  const std::vector<Argument*> leaves = program::Leaves(arguments);
  std::vector<std::string> names;
  for (const Argument* leaf : leaves) names.push_back(leaf->name);
  return Assign(names, inputs, [&](size_t i, const Argument& input) {
    return leaves[i]->dtype == input.dtype && leaves[i]->axes.size() == input.axes.size();
  });
}

std::vector<program::Given> SpecsFrom(const std::vector<Argument>& inputs, const program::Interface& interface) {
  std::vector<std::string> names;
  for (const program::Parameter& parameter : interface.parameters) names.push_back(parameter.name);
  ir::Require(inputs.size() <= names.size(), "the file has ", inputs.size(), " inputs for the arguments ",
              ToString(interface.parameters), ", so --input must describe them");
  const std::vector<const Argument*> assigned = Assign(names, inputs, [&](size_t i, const Argument&) {
    return i < inputs.size() || !interface.parameters[i].default_value;
  });
  std::vector<program::Given> specs;
  for (size_t i = 0; i < names.size(); ++i) {
    const program::Parameter& parameter = interface.parameters[i];
    if (assigned[i] != nullptr) {
      specs.push_back({program::Given::Kind::kSpec, AsSpec(*assigned[i], parameter.type)});
    } else {
      ir::Require(parameter.default_value.has_value(), "the file has no input for '", parameter.name,
                  "', so --input must describe the inputs");
      specs.push_back({program::Given::Kind::kConstant, *parameter.default_value});
    }
  }
  return specs;
}

// A file declares no axes also for an input of any rank, and has one more for a complex one.
void RequireSameShape(const Argument& ours, const Argument& theirs) {
  const auto fits = [](const Argument::Axis& a, const Argument::Axis& b) {
    return !a.name.empty() || !b.size || a.size == b.size;
  };
  ir::Require(ours.axes.size() + (ir::IsComplex(ours.dtype) ? 1 : 0) == theirs.axes.size() &&
                  std::equal(ours.axes.begin(), ours.axes.end(), theirs.axes.begin(), fits),
              "'", theirs.name, "' is ", program::DeclaredType(ours), ", but the file's input is ",
              program::DeclaredType(theirs));
}

// A program's own axes are dynamic unless a spec says otherwise.
void FixWhatTheFileFixes(const std::vector<Argument>& inputs, const program::Inputs& declared,
                         program::Declaration& declaration) {
  const std::vector<const Argument*> assigned = AssignLeaves(declared.arguments, inputs);
  for (size_t i = 0; i < assigned.size(); ++i) {
    Argument input = declared.arguments[i];
    for (size_t axis = 0; axis < input.axes.size(); ++axis) {
      const bool is_known = assigned[i] != nullptr && axis < assigned[i]->axes.size();
      if (!input.axes[axis].name.empty())
        input.axes[axis].size = is_known ? assigned[i]->axes[axis].size : std::nullopt;
    }
    const bool is_number = input.kind == Argument::Kind::kNumber;
    const std::string number = input.dtype == ir::DType::kInt64  ? "int"
                               : input.dtype == ir::DType::kBool ? "bool"
                                                                 : "float";
    declaration.inputs.push_back(
        {program::Given::Kind::kSpec, is_number ? number : AsSpec(input, c10::TensorType::get())});
  }
}

}  // namespace

void AdoptInterface(const Session& file, const program::Interface& interface,
                    const std::vector<program::Weight>& weights, program::Declaration& declaration) {
  std::vector<Argument> inputs = file.inputs();
  for (const program::Weight& weight : weights) {
    std::erase_if(inputs, [&](const Argument& input) { return input.name == weight.name; });
  }
  if (declaration.inputs.empty() && interface.examples.empty() && !interface.program_inputs)
    declaration.inputs = SpecsFrom(inputs, interface);

  program::Inputs declared = DeclareInputs(interface, declaration);
  if (declaration.inputs.empty() && interface.program_inputs) FixWhatTheFileFixes(inputs, declared, declaration);
  const std::vector<Argument*> leaves = program::Leaves(declared.arguments);
  std::vector<std::string> names;
  for (const Argument* leaf : leaves) names.push_back(leaf->name);
  const std::vector<const Argument*> assigned = AssignLeaves(declared.arguments, inputs);

  std::set<std::string> axes;
  program::DynamicAxes renamed;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (assigned[i] != nullptr) names[i] = assigned[i]->name;
    if (auto entry = declaration.dynamic_axes.extract(leaves[i]->name)) renamed[names[i]] = entry.mapped();
    if (assigned[i] == nullptr || assigned[i]->kind != Argument::Kind::kTensor || assigned[i]->axes.empty()) continue;
    RequireSameShape(*leaves[i], *assigned[i]);
    for (int64_t axis = 0; axis < std::ssize(leaves[i]->axes); ++axis) {
      const Argument::Axis& theirs = assigned[i]->axes[axis];
      const bool is_fixed_by_program = interface.program_inputs && leaves[i]->axes[axis].name.empty();
      if (!theirs.size && !is_fixed_by_program) axes.insert(renamed[names[i]][axis] = theirs.name);
    }
  }
  declaration.input_names = std::move(names);
  declaration.dynamic_axes = std::move(renamed);
  for (const auto& [axis, range] : program::ParseRanges(file.Metadata(program::kRangesKey))) {
    const auto mentions = [&](const std::string& name) {
      return program::ParseAxisFormula(name).value_or(lowering::AxisFormula{{{name, 1}}}).factors.contains(axis);
    };
    if (std::ranges::any_of(axes, mentions)) declaration.ranges.emplace(axis, range);
  }
}

std::vector<program::NamedValue> MakeExamples(const Session& file) {
  program::Interface interface;
  for (const Argument& input : file.inputs()) interface.parameters.push_back({input.name, c10::TensorType::get()});
  program::Declaration declaration;
  AdoptInterface(file, interface, {}, declaration);
  const program::Inputs inputs = DeclareInputs(interface, declaration);
  const program::Sample sample =
      MakeSample(interface, inputs, StartingSizes(inputs).front(), program::Filling::kExample);
  std::vector<program::NamedValue> examples;
  for (const Argument& input : file.inputs()) examples.push_back({input.name, sample.feeds.at(input.name)});
  return examples;
}

}  // namespace tsonnx::verify
