#include "lib/torchscript/trace_repair.h"

#include <algorithm>

#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"
#include "lib/torchscript/origins.h"

namespace tsonnx::torchscript {
namespace {

using lowering::Context;
using lowering::Tensor;
using lowering::Value;
using Lookup = std::function<Value(const torch::jit::Value*)>;

// The sizes that a node of this kind was given, if they are written out as constants.
std::optional<ir::Ints> BakedSizes(const torch::jit::Node& node, c10::Symbol kind) {
  if (node.kind() != kind) return std::nullopt;
  const torch::jit::Value* list = node.input(1);
  if (const auto constant = torch::jit::toIValue(list)) {
    return constant->isIntList() ? std::optional(constant->toIntVector()) : std::nullopt;
  }
  if (list->node()->kind() != c10::prim::ListConstruct) return std::nullopt;
  ir::Ints sizes;
  for (const torch::jit::Value* item : list->node()->inputs()) {
    const auto size = torch::jit::toIValue(item);
    if (!size) return std::nullopt;
    sizes.push_back(size->toInt());
  }
  return sizes;
}

Tensor Peek(Context& context, const Value& reference) {
  return ReadView(context, *ViewOf(context, reference), /*counts_as_read=*/false);
}

// Whether `sizes` can be the example's shape without its leading ones.
bool StripsLeadingOnes(const Tensor& source, const ir::Ints& sizes) {
  if (!source.has_rank() || source.rank() < std::ssize(sizes) || (!sizes.empty() && sizes.front() == 1)) return false;
  for (int64_t i = 1; i <= source.rank(); ++i) {
    const int64_t expected = i <= std::ssize(sizes) ? sizes[sizes.size() - i] : 1;
    if (source.size(-i).AtExample().value_or(expected) != expected) return false;
  }
  return true;
}

// In `x[i] = y.view(6)` Python evaluates the view before x[i] or i, while the tracer's own view comes after them.
bool IsUsersOwn(const torch::jit::Node& view, const torch::jit::Node& assignment) {
  std::vector<const torch::jit::Value*> target = {assignment.input(0)};
  if (assignment.kind() == c10::aten::index_put_) {
    std::ranges::copy(assignment.input(1)->node()->inputs(), std::back_inserter(target));
  }
  // Freezing merges the views of two assignments into the first.
  return view.output()->uses().size() == 1 && std::ranges::any_of(target, [&](const torch::jit::Value* value) {
           return value->node()->kind().is_aten() && value->node()->isAfter(&view);
         });
}

// `x[i] = y` records y.view(<its shape without leading ones>).expand(<the shape of x[i]>), both as constants.
// The assignment broadcasts by itself, so they can go.
void RepairAssignment(Context& context, const torch::jit::Node& node, size_t position, lowering::Values& arguments,
                      const Lookup& lookup) {
  const torch::jit::Value* source = node.input(position);
  if (BakedSizes(*source->node(), c10::aten::expand)) {
    source = source->node()->input(0);
    arguments[position] = lookup(source);
  }
  const std::optional<ir::Ints> sizes = BakedSizes(*source->node(), c10::aten::view);
  if (!sizes || !WasTraced(node) || IsUsersOwn(*source->node(), node)) return;
  const Tensor original = Resolve(context, lookup(source->node()->input(0))).as<Tensor>();
  if (!original.is_plain() || !StripsLeadingOnes(original, *sizes)) return;

  int64_t dropped =
      node.kind() == c10::aten::copy_ ? std::max<int64_t>(original.rank() - Peek(context, arguments[0]).rank(), 0) : 0;
  while (dropped < original.rank() && original.size(dropped) == 1) ++dropped;
  arguments[position] = Allocate(context, Squeeze(original, lowering::AxisRange(0, dropped)));
}

// Strides of 0 and 1 fit any shape.
bool HasBakedStride(Context& context, const Value& strides) {
  return std::ranges::any_of(Contents(context, strides).as<lowering::List>().items, [](const Value& stride) {
    return stride.is<lowering::Scalar>() && stride.as<lowering::Scalar>().known().value_or(0) > 1;
  });
}

void WarnOfBakedStrides(Context& context, const torch::jit::Node& node, const lowering::Values& arguments) {
  if (!WasTraced(node)) return;
  if (!HasBakedStride(context, arguments.at(node.schema().argumentIndexWithName("stride").value()))) return;
  const Tensor tensor = Peek(context, arguments.front());
  if (tensor.has_rank() && ir::Known(ir::ContiguousStrides(tensor.shape()))) return;
  Warn(context,
       "the trace holds these strides as constants; if they came from stride(), they fit only the traced shape",
       "script the function, export the module from Python, or make the axes static");
}

}  // namespace

void RepairTracedArguments(Context& context, const torch::jit::Node& node, lowering::Values& arguments,
                           const Lookup& lookup) {
  const c10::Symbol kind = node.kind();
  const bool assigns = kind == c10::aten::copy_ || kind == c10::aten::index_put_;
  if (assigns && node.input(0)->type()->cast<c10::TensorType>()) {
    RepairAssignment(context, node, kind == c10::aten::copy_ ? 1 : 2, arguments, lookup);
  } else if (kind == c10::aten::as_strided || kind == c10::aten::as_strided_ || kind == c10::aten::as_strided_copy ||
             kind == c10::aten::as_strided_scatter) {
    WarnOfBakedStrides(context, node, arguments);
  }
}

}  // namespace tsonnx::torchscript
