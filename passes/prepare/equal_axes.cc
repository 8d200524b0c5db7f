// y  =>  Reshape(y, Gather([[0, 0, ...]], ReduceL1(sizes - their namesakes)))
//
// Any index but 0 is out of range. The zeros keep every size of `y`, which only ties the check to an output, so that no
// tool takes it for dead code. ONNX Runtime computes a node's later operand first, so the check, though it stands last,
// fails before the operators that lead to `y` can.

#include "passes/prepare/equal_axes.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "lib/ir/builder.h"

namespace tsonnx::passes {
namespace {

using ir::Ints;

// Calls `visit(name, axis)` for each named axis of an input.
template <typename Visit>
void ForEachNamedAxis(const ir::Value& input, const Visit& visit) {
  if (!input.type.is_tensor() || !input.type.shape) return;
  for (int64_t axis = 0; axis < std::ssize(*input.type.shape); ++axis) {
    const ir::Symbol* symbol = (*input.type.shape)[axis].symbol();
    if (symbol != nullptr && !symbol->name.empty()) visit(symbol->name, axis);
  }
}

std::set<std::string> SharedNames(const ir::Model& model) {
  std::set<std::string> seen;
  std::set<std::string> shared;
  for (const ir::Value* input : model.main.inputs) {
    ForEachNamedAxis(*input, [&](const std::string& name, int64_t /*axis*/) {
      if (!seen.insert(name).second) shared.insert(name);
    });
  }
  return shared;
}

// The places of the inputs' axes, with all their shapes laid end to end.
std::vector<std::pair<ir::Value*, ir::Dim>> AllAxes(const ir::Model& model) {
  std::vector<std::pair<ir::Value*, ir::Dim>> axes;
  for (ir::Value* input : model.main.inputs) {
    if (!input->type.is_tensor() || !input->type.shape || ir::Known(*input->type.shape)) continue;
    for (const ir::Dim& size : *input->type.shape) axes.emplace_back(input, size);
  }
  return axes;
}

// That the sizes, each times its factor, add up to `sum`.
struct Equation {
  Ints factors;
  int64_t sum = 0;
};

// One for each dynamic axis that others determine.
std::vector<Equation> Equations(const ir::Model& model) {
  const auto axes = AllAxes(model);
  std::vector<Equation> equations;
  for (size_t place = 0; place < axes.size(); ++place) {
    Equation equation{.factors = Ints(axes.size()), .sum = axes[place].second.constant_term()};
    equation.factors[place] = 1;
    for (const ir::Term& term : axes[place].second.terms()) {
      const ir::Dim name(term.factors.front()->symbol);
      const auto source = std::ranges::find_if(axes, [&](const auto& axis) { return axis.second == name; });
      if (source == axes.end()) {
        equation.factors[place] = 0;  // the n of 16*n, which is read from this very axis
      } else {
        equation.factors[source - axes.begin()] -= term.coefficient;
      }
    }
    if (equation.factors[place] == 1 && !axes[place].second.known()) equations.push_back(std::move(equation));
  }
  return equations;
}

// Without inference, which would fold what the names promise.
ir::Value* EmitInts(ir::Builder& builder, std::string_view op, ir::ValueList inputs, ir::Dims shape,
                    ir::Attributes attributes = {}) {
  const ir::Type type = ir::Type::Tensor(ir::DType::kInt64, std::move(shape));
  return builder.EmitTyped(op, std::move(inputs), std::move(attributes), {type}).front();
}

// Two vectors of sizes that must be equal.
std::pair<ir::Value*, ir::Value*> Namesakes(ir::Builder& builder, const std::set<std::string>& names) {
  ir::ValueList shapes;
  std::map<std::string, int64_t> first_places;
  Ints firsts;  // places in all the shapes, laid end to end
  Ints others;
  int64_t length = 0;
  for (ir::Value* input : builder.model().main.inputs) {
    bool takes_part = false;
    ForEachNamedAxis(*input, [&](const std::string& name, int64_t axis) {
      if (!names.contains(name)) return;
      takes_part = true;
      const auto [first, is_new] = first_places.try_emplace(name, length + axis);
      if (is_new) return;
      firsts.push_back(first->second);
      others.push_back(length + axis);
    });
    if (!takes_part) continue;
    shapes.push_back(EmitInts(builder, "Shape", {input}, {input->type.shape->size()}));
    length += std::ssize(*input->type.shape);
  }
  const auto declared = [&](size_t i) { return *shapes[i]->producer->input(0)->type.shape; };
  if (shapes.size() == 2 && declared(0) == declared(1) && firsts.size() == names.size()) return {shapes[0], shapes[1]};
  ir::Value* all = shapes.size() == 1 ? shapes.front() : EmitInts(builder, "Concat", shapes, {length}, {{"axis", 0}});
  const auto pick = [&](const Ints& at) {
    return EmitInts(builder, "Gather", {all, builder.IntList(at)}, {at.size()});
  };
  return {pick(firsts), pick(others)};
}

// The two sides of the equations.
std::pair<ir::Value*, ir::Value*> Sides(ir::Builder& builder, const std::vector<Equation>& equations) {
  const auto axes = AllAxes(builder.model());
  ir::ValueList shapes;
  for (size_t place = 0; place < axes.size(); place += axes[place].first->type.shape->size()) {
    shapes.push_back(EmitInts(builder, "Shape", {axes[place].first}, {axes[place].first->type.shape->size()}));
  }
  Ints factors;
  Ints sums;
  for (const Equation& equation : equations) {
    std::ranges::copy(equation.factors, std::back_inserter(factors));
    sums.push_back(equation.sum);
  }
  ir::Value* all = EmitInts(builder, "Concat", shapes, {axes.size()}, {{"axis", 0}});
  ir::Value* matrix =
      builder.Constant(ir::TensorData::FromInts(ir::DType::kInt64, {std::ssize(sums), std::ssize(axes)}, factors));
  return {EmitInts(builder, "MatMul", {matrix, all}, {sums.size()}), builder.IntList(sums)};
}

}  // namespace

void CheckEqualAxes(ir::Model& model, const Options& options) {
  const std::set<std::string> names = SharedNames(model);
  std::set<std::string> formulas;
  for (const auto& [input, labels] : model.input_axis_labels) {
    for (const auto& [axis, label] : labels) formulas.insert(label);
  }
  const std::vector<Equation> equations = Equations(model);
  if (equations.empty()) return;
  std::vector<std::string> demands;
  if (!names.empty()) demands.push_back(absl::StrCat("with one name must be equal: ", absl::StrJoin(names, ", ")));
  if (!formulas.empty()) demands.push_back(absl::StrCat("must fit their formulas: ", absl::StrJoin(formulas, ", ")));
  ir::Builder builder(model);
  builder.set_origin(std::make_shared<const ir::Origin>(
      ir::Origin{.module_path = absl::StrCat("input axes ", absl::StrJoin(demands, "; and "))}));

  ir::ValueList& outputs = model.main.outputs;
  const auto tied = std::ranges::find_if(
      outputs, [](const ir::Value* output) { return output->type.is_tensor() && output->type.shape; });
  const int64_t rank = tied == outputs.end() ? 1 : (*tied)->type.declared_rank();

  const auto [sizes, namesakes] = formulas.empty() ? Namesakes(builder, names) : Sides(builder, equations);
  ir::Value* differences = EmitInts(builder, "Sub", {sizes, namesakes}, *sizes->type.shape);
  ir::Value* distance = EmitInts(builder, "ReduceL1", {differences}, {}, {{"keepdims", 0}});
  ir::Value* table = builder.Constant(ir::TensorData::FromInts(ir::DType::kInt64, {1, rank}, Ints(rank, 0)));
  ir::Value* zeros = options.target.Has(target::Fault::kIndexesUnchecked) && rank > 0
                         ? EmitInts(builder, "Reshape",
                                    {table, EmitInts(builder, "Add", {distance, builder.IntList({rank})}, {1})}, {rank})
                         : EmitInts(builder, "Gather", {table, distance}, {rank});
  if (tied != outputs.end()) *tied = builder.EmitTyped("Reshape", {*tied, zeros}, {}, {(*tied)->type}).front();
}

}  // namespace tsonnx::passes
