#include "lib/lowering/control/rank_cases.h"

#include <absl/cleanup/cleanup.h>
#include <algorithm>
#include <span>

#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

using Cases = std::vector<ir::Type>;

// What a Squeeze without axes can leave of a shape.
Cases SqueezedCases(const ir::Type& input) {
  Cases cases = {ir::Type::Tensor(input.dtype, Dims{})};
  for (const Dim& size : *input.shape) {
    Cases longer = ir::Possibly(Equal(size, 1)) ? cases : Cases{};
    if (size == 1) continue;
    for (ir::Type& type : cases) {
      type.shape->push_back(size);
      AddRankCase(longer, type);
    }
    cases = std::move(longer);
  }
  return cases;
}

// The tensor that a reference shows, if that takes no nodes to find out.
const Tensor* Shown(Context& context, const Value& reference) {
  const Heap& heap = context.heap();
  const auto* view = reference.is<Ref>() ? heap.Peek(reference.as<Ref>().cell).content.get_if<ViewPtr>() : nullptr;
  const auto* base = view != nullptr ? heap.Peek((*view)->storage).content.get_if<Tensor>() : nullptr;
  if (base == nullptr || !(*view)->step) return base;
  return (*view)->step->base == base->value() ? &(*view)->step->result : nullptr;
}

void Show(Context& context, const Value& reference, const Tensor& same_elements) {
  Heap& heap = context.heap();
  View view = *ViewOf(context, reference);
  if (!view.step) {
    heap.Write(view.storage, {.content = same_elements, .inherited = heap.Peek(view.storage).inherited});
    return;
  }
  Step step = *view.step;
  step.result = same_elements;
  view.step = std::make_shared<const Step>(std::move(step));
  heap.Write(reference.as<Ref>().cell, std::make_shared<const View>(std::move(view)));
}

Values SplitOver(Context& context, const Value& reference, std::span<const ir::Type> cases,
                 const std::function<Values()>& body) {
  const Tensor tensor = *Shown(context, reference);
  const auto first = [&] {
    Show(context, reference,
         {context, context.builder().EmitTyped("Identity", {tensor.value()}, {}, {cases.front()}).front()});
    return body();
  };
  if (cases.size() == 1) return first();
  const Tensor matches = Eq(Emit("Size", {ShapeOf(tensor)}), cases.front().declared_rank());
  return Branch(context, Scalar::Of(matches), first,
                [&] { return SplitOver(context, reference, cases.subspan(1), body); });
}

}  // namespace

void AddRankCase(Cases& cases, const ir::Type& type) {
  const auto same = std::ranges::find(cases, type.declared_rank(), &ir::Type::declared_rank);
  if (same == cases.end()) {
    cases.push_back(type);
  } else {
    *same = Unite(*same, type);
  }
}

Cases RankCasesOf(Context& context, const ir::Value& value) {
  if (value.type.shape) return {value.type};
  const ir::Node* node = value.producer;
  if (node != nullptr && node->op == "Squeeze" && node->input(1) == nullptr && node->input(0)->type.shape) {
    return SqueezedCases(node->input(0)->type);
  }
  const auto found = context.rank_cases().find(&value);
  return found != context.rank_cases().end() ? found->second : Cases{};
}

void RecordRankCases(Context& context, const ir::Value& joined, const ir::Value& then, const ir::Value& otherwise,
                     const Context::Checkpoint& outside) {
  if (joined.type.shape || !joined.type.is_tensor()) return;
  Cases merged;
  for (const ir::Value* side : {&then, &otherwise}) {
    const Cases cases = RankCasesOf(context, *side);
    if (cases.empty()) return;
    for (const ir::Type& type : cases) AddRankCase(merged, outside.Visible(type));
  }
  context.rank_cases()[&joined] = std::move(merged);
}

const Value* FindRankCases(Context& context, const Values& values) {
  for (const Value& value : values) {
    if (const Value* inner = value.is<Tuple>() ? FindRankCases(context, *value.children()) : nullptr) return inner;
    const Tensor* tensor = Shown(context, value);
    if (tensor != nullptr && !tensor->has_rank() && tensor->is_plain() &&
        !RankCasesOf(context, *tensor->value()).empty())
      return &value;
  }
  return nullptr;
}

Values ForEachRank(Context& context, const Value& reference, const std::function<Values()>& body) {
  return SplitOver(context, reference, RankCasesOf(context, *Shown(context, reference)->value()), body);
}

Values WithAnyRank(Context& context, const Value& reference, const std::function<Values()>& body) {
  if (SplitsSingleOperators(context)) return body();
  Context::RankSplits& splits = context.rank_splits();
  ++splits.depth;
  const absl::Cleanup leave = [&] {
    if (--splits.depth == 0) splits.count = 0;
  };
  if (!splits.is_eager) {
    const Context::Checkpoint start = context.Mark();
    Values results = body();
    const std::span errors = std::span(context.diagnostics().errors).subspan(start.errors);
    if (std::ranges::none_of(errors, &ir::Diagnostic::lacks_rank)) return results;
    context.Rollback(start);
  }
  ++splits.count;
  return ForEachRank(context, reference, body);
}

bool SplitsSingleOperators(Context& context) {
  constexpr int kMostSplitsOfBlocks = 32;
  return context.rank_splits().count >= kMostSplitsOfBlocks;
}

}  // namespace tsonnx::lowering
