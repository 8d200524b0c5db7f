#include "lib/program/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <string_view>

#include "absl/strings/str_join.h"
#include "lib/ir/nearest.h"
#include "lib/program/input_spec.h"

namespace tsonnx::program {
namespace {

using lowering::Argument;
using Kind = Argument::Kind;

class NameSet {
 public:
  void Claim(const std::string& name) {
    ir::Require(taken_.insert(name).second, "the name '", name, "' is given to two inputs or outputs");
  }

  std::string Fresh(const std::string& wish) {
    std::string name = wish;
    for (int suffix = 1; !taken_.insert(name).second; ++suffix) name = absl::StrCat(wish, "_", suffix);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

void CollectLeaves(std::vector<Argument>& arguments, std::vector<Argument*>& leaves) {
  for (Argument& argument : arguments) {
    if (argument.is_input()) leaves.push_back(&argument);
    CollectLeaves(argument.items, leaves);
  }
}

void NameByDefault(Argument& argument, const std::string& fallback, NameSet& names) {
  if (argument.name.empty() && argument.kind != Kind::kWeight) {
    argument.name = argument.is_input() ? names.Fresh(fallback) : fallback;
  }
  for (size_t i = 0; i < argument.items.size(); ++i) {
    NameByDefault(argument.items[i], ItemName(argument.name, lowering::StepTo(argument.keys, i)), names);
  }
}

// "cache" is above "cache.keys" and "cache_0", but not above "cache_mask".
bool IsUnder(std::string_view name, std::string_view prefix) {
  if (!absl::ConsumePrefix(&name, prefix) || name.size() < 2) return false;
  return name[0] == '.' || (name[0] == '_' && absl::ascii_isdigit(name[1]));
}

void CollectUnder(std::vector<Argument>& arguments, const std::string& container, std::vector<Argument*>& leaves) {
  for (Argument& argument : arguments) {
    if (argument.name == container) CollectLeaves(argument.items, leaves);
    CollectUnder(argument.items, container, leaves);
  }
}

// What is there already wins. A tensor of a lower rank lacks some of the axes.
void AddAxes(const std::map<int64_t, std::string>& axes, int64_t rank, std::map<int64_t, std::string>& to) {
  for (const auto& [axis, name] : axes) {
    if (axis >= -rank && axis < rank && !to.contains(axis < 0 ? axis + rank : axis - rank)) to.emplace(axis, name);
  }
}

int64_t CheckedAxis(int64_t axis, int64_t rank, const std::string& owner) {
  ir::Require(axis >= -rank && axis < rank, "dynamic_axes names axis ", axis, " of '", owner, "', whose rank is ",
              rank);
  return axis < 0 ? axis + rank : axis;
}

// The mask whose true elements a size counts, or null.
const ir::Value* CountedMask(const ir::Dim& size) {
  const ir::Symbol* symbol = size.symbol();
  const ir::Node* node = symbol != nullptr && symbol->axis ? symbol->source->producer : nullptr;
  if (node == nullptr || (node->op != "Compress" && node->op != "NonZero")) return nullptr;
  const ir::Value* mask = node->inputs.back();
  while (mask->producer != nullptr && mask->producer->op == "Reshape") mask = mask->producer->input(0);
  return mask;
}

// The size that each name of an axis stands for in a file.
class AxisNames {
 public:
  explicit AxisNames(const ir::Model& model) {
    for (const ir::Value* input : model.main.inputs) AddInferred(input->type);
    for (const ir::OutputDeclaration& output : model.outputs) AddInferred(output.type);
  }

  // Whether the name is still free, or stands for this size.
  bool Claim(const std::string& name, const ir::Dim& size) {
    const auto [entry, is_new] = sizes_.try_emplace(name, size);
    const ir::Value* mask = CountedMask(size);
    return is_new || entry->second == size || (mask != nullptr && mask == CountedMask(entry->second));
  }

 private:
  void AddInferred(const ir::Type& type) {
    for (const ir::Dim& size : type.shape.value_or(ir::Dims{})) {
      if (!size.known() && !size.is_unknown()) sizes_.try_emplace(size.ToString(), size);
    }
  }

  std::map<std::string, ir::Dim> sizes_;
};

}  // namespace

std::string ItemName(const std::string& container, const lowering::PathStep& step) {
  return step.key.empty() ? absl::StrCat(container, "_", step.position) : step.key;
}

std::vector<Argument*> Leaves(std::vector<Argument>& arguments) {
  std::vector<Argument*> leaves;
  CollectLeaves(arguments, leaves);
  return leaves;
}

void NameInputs(std::vector<Argument>& arguments, const std::vector<std::string>& defaults,
                const std::vector<std::string>& names) {
  const std::vector<Argument*> leaves = Leaves(arguments);
  ir::Require(names.size() <= leaves.size(), "there are ", names.size(), " input names for ", leaves.size(), " inputs");
  NameSet taken;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (i < names.size() && !names[i].empty()) leaves[i]->name = names[i];
    if (!leaves[i]->name.empty()) taken.Claim(leaves[i]->name);
  }
  for (size_t i = 0; i < arguments.size(); ++i) NameByDefault(arguments[i], defaults[i], taken);
}

DynamicAxes SpreadPrefixes(std::vector<Argument> arguments, std::vector<Argument> own, DynamicAxes dynamic_axes,
                           const std::vector<std::string>& output_names) {
  const std::vector<Argument*> leaves = Leaves(arguments);
  const std::vector<Argument*> own_leaves = Leaves(own);
  std::set<std::string> names(output_names.begin(), output_names.end());
  for (const Argument* leaf : leaves) names.insert(leaf->name);
  const DynamicAxes given = dynamic_axes;
  for (const auto& [prefix, axes] : given | std::views::reverse) {  // a longer prefix first
    if (names.contains(prefix)) continue;
    std::vector<Argument*> contained;
    CollectUnder(own, prefix, contained);
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (!IsUnder(leaves[i]->name, prefix) && !IsUnder(own_leaves[i]->name, prefix) &&
          std::ranges::count(contained, own_leaves[i]) == 0)
        continue;
      AddAxes(axes, std::ssize(leaves[i]->axes), dynamic_axes[leaves[i]->name]);
      dynamic_axes.erase(prefix);
    }
  }
  return dynamic_axes;
}

DynamicAxes NameAxes(std::vector<Argument>& arguments, DynamicAxes dynamic_axes) {
  const std::vector<Argument*> leaves = Leaves(arguments);
  for (Argument* leaf : leaves) {
    if (const auto entry = dynamic_axes.extract(leaf->name)) {
      for (const auto& [axis, name] : entry.mapped()) {
        Argument::Axis& named = leaf->axes[CheckedAxis(axis, std::ssize(leaf->axes), leaf->name)];
        if (name != named.name) named.formula.reset();
        named.name = name.empty() ? kUnnamedAxis : name;
      }
    }
    for (size_t i = 0; i < leaf->axes.size(); ++i) {
      if (leaf->axes[i].name == kUnnamedAxis) leaf->axes[i].name = absl::StrCat(leaf->name, "_axis_", i);
    }
  }
  return dynamic_axes;
}

void NameOutputs(ir::Model& model, std::vector<Argument> arguments, const std::vector<lowering::Path>& paths,
                 const std::vector<std::string>& defaults, const std::vector<std::string>& names) {
  NameSet taken;
  for (const Argument* leaf : Leaves(arguments)) taken.Claim(leaf->name);
  for (const std::string& name : names) {
    if (!name.empty()) taken.Claim(name);
  }
  ir::Require(names.size() <= paths.size(), names.size(), " output names were given, but the model has ", paths.size(),
              paths.size() == 1 ? " output" : " outputs");
  for (size_t i = 0; i < paths.size(); ++i) {
    std::string& name = model.outputs[i].name;
    if (i < names.size()) name = names[i];
    if (!name.empty()) continue;
    name = taken.Fresh(i < defaults.size() && !defaults[i].empty()
                           ? defaults[i]
                           : std::accumulate(paths[i].begin(), paths[i].end(), std::string("output"), ItemName));
  }
}

std::vector<ir::Diagnostic> NameOutputAxes(ir::Model& model, DynamicAxes dynamic_axes) {
  std::vector<ir::Diagnostic> warnings;
  const DynamicAxes given = dynamic_axes;
  for (const auto& [name, axes] : given | std::views::reverse) {
    if (std::ranges::count(model.outputs, name, &ir::OutputDeclaration::name) > 0) continue;
    bool is_prefix = false;
    std::vector<std::string> known;
    for (const ir::Value* input : model.main.inputs) known.push_back(input->name);
    for (const ir::OutputDeclaration& output : model.outputs) {
      known.push_back(output.name);
      if (!IsUnder(output.name, name)) continue;
      AddAxes(axes, output.type.declared_rank(), dynamic_axes[output.name]);
      is_prefix = true;
    }
    if (is_prefix) continue;
    warnings.push_back({.reason = absl::StrCat("dynamic_axes names '", name,
                                               "', which is neither an input nor an output, and has no effect"),
                        .hint = ir::SuggestNearest(name, known)});
  }

  AxisNames names(model);
  for (ir::OutputDeclaration& output : model.outputs) {
    const auto entry = dynamic_axes.find(output.name);
    if (entry == dynamic_axes.end()) continue;
    for (const auto& [axis, given] : entry->second) {
      const int64_t position = CheckedAxis(axis, output.type.declared_rank(), output.name);
      const std::string name = given.empty() ? absl::StrCat(output.name, "_axis_", position) : given;
      const ir::Dim size = output.type.shape ? output.type.shape->at(position) : ir::Dim::Unknown();
      if (names.Claim(name, size)) output.axis_names[position] = name;
    }
  }
  return warnings;
}

}  // namespace tsonnx::program
