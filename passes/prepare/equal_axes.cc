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

}  // namespace

bool SharesAxisNames(const ir::Model& model) { return !SharedNames(model).empty(); }

void CheckEqualAxes(ir::Model& model) {
  const std::set<std::string> names = SharedNames(model);
  if (names.empty()) return;
  ir::Builder builder(model);
  builder.set_origin(std::make_shared<const ir::Origin>(
      ir::Origin{.module_path = absl::StrCat("input axes with one name must be equal: ", absl::StrJoin(names, ", "))}));

  ir::ValueList& outputs = model.main.outputs;
  const auto tied = std::ranges::find_if(
      outputs, [](const ir::Value* output) { return output->type.is_tensor() && output->type.shape; });
  const int64_t rank = tied == outputs.end() ? 1 : (*tied)->type.declared_rank();

  const auto [sizes, namesakes] = Namesakes(builder, names);
  ir::Value* differences = EmitInts(builder, "Sub", {sizes, namesakes}, *sizes->type.shape);
  ir::Value* distance = EmitInts(builder, "ReduceL1", {differences}, {}, {{"keepdims", 0}});
  ir::Value* table = builder.Constant(ir::TensorData::FromInts(ir::DType::kInt64, {1, rank}, Ints(rank, 0)));
  ir::Value* zeros = EmitInts(builder, "Gather", {table, distance}, {rank});
  if (tied != outputs.end()) *tied = builder.EmitTyped("Reshape", {*tied, zeros}, {}, {(*tied)->type}).front();
}

}  // namespace tsonnx::passes
