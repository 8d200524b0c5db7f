#include "lib/lowering/views.h"

#include <algorithm>
#include <span>

#include "lib/lowering/context.h"
#include "lib/lowering/invoke.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"

namespace tsonnx::lowering {
namespace {

using Steps = std::span<const Step* const>;

constexpr size_t kLongestChain = 64;  // that is written through; each write costs as much as its chain
constexpr int kLongestDetour = 16;    // in steps; it keeps the cost of making a view constant

std::vector<const Step*> StepsFromBase(const View& view) {
  std::vector<const Step*> steps;
  for (const Step* step = view.step.get(); step != nullptr; step = step->parent.get()) steps.push_back(step);
  std::ranges::reverse(steps);
  return steps;
}

Call CallOn(const Step& step, const Tensor& self) {
  Call call = step.call;
  call.arguments().front() = self;
  return call;
}

Tensor Replay(Steps steps, Tensor tensor) {
  for (const Step* step : steps) {
    Call call = CallOn(*step, tensor);
    const std::optional<ViewRules>& rules = step->registration->view;
    const Value result = rules && rules->read_piece && tensor.is_plain() ? rules->read_piece(call, step->piece)
                                                                         : Invoke(*step->registration, std::move(call));
    tensor = (result.is<Tensor>() ? result : result.children()->at(step->piece)).as<Tensor>();
    // Sizes that inference cannot express must keep the symbols that the program has already seen.
    if (step->result.has_rank()) tensor = AssumeShape(tensor, step->result.shape());
  }
  return tensor;
}

// Finds where each element of the view came from by taking the same view of the positions.
Tensor ScatterThrough(Steps steps, const Tensor& base, const Tensor& elements) {
  for (const Step* step : steps) {
    const bool reinterprets = step->result.dtype() != base.dtype() ||
                              (ir::IsComplex(base.dtype()) && step->call.schema().name.ends_with("conj"));
    ir::Require(!reinterprets, "a write through ", step->call.schema().name, " is not supported here");
  }
  const Tensor positions = Flatten(Replay(steps, Reshape(Iota(base.context(), base.numel()), base.shape())));
  return *MoveParts({base, elements}, [&](const Tensors& parts) {
    return Reshape(ScatterElements(Flatten(parts[0]), 0, positions, Flatten(parts[1])), base.shape());
  });
}

// `base` with `elements` in the place of its view.
Tensor WriteBack(Steps steps, const Tensor& base, const Tensor& elements) {
  if (steps.empty()) return elements;
  const Step& step = *steps.front();
  if (!step.registration->view || !step.registration->view->write_back) return ScatterThrough(steps, base, elements);

  const Steps rest = steps.subspan(1);
  const Tensor updated = rest.empty() ? elements : WriteBack(rest, Replay(steps.first(1), base), elements);
  const auto undo = [&](const Tensors& parts) {
    Call call = CallOn(step, parts[0]);
    return step.registration->view->write_back(call, parts[1], step.piece);
  };
  const std::optional<Tensor> result =
      step.registration->takes_complex ? undo({base, updated}) : MoveParts({base, updated}, undo);
  if (!result) return ScatterThrough(steps, base, elements);
  return base.has_rank() ? AssumeShape(*result, base.shape()) : *result;
}

bool HasKnownPlaces(const Step& step) { return step.layout && step.result.has_rank() && step.result.is_plain(); }

}  // namespace

std::shared_ptr<const Step> Shortest(std::shared_ptr<const Step> step) {
  if (!HasKnownPlaces(*step)) return step;
  std::shared_ptr<const Step> earlier = step->parent;
  for (int distance = 1; distance <= kLongestDetour && earlier; ++distance, earlier = earlier->parent) {
    if (!HasKnownPlaces(*earlier) || earlier->result.dtype() != step->result.dtype()) break;
    if (earlier->layout == step->layout && earlier->result.shape() == step->result.shape()) return earlier;
  }
  return step;
}

Ref NewView(Context& context, View view) {
  return {Ref::Kind::kTensor, context.heap().Allocate(std::make_shared<const View>(std::move(view)))};
}

Ref NewTensor(Context& context, Tensor tensor, bool contiguous) {
  const CellId storage = context.heap().Allocate(std::move(tensor));
  return NewView(context, {.storage = storage, .contiguous = contiguous});
}

const ViewPtr& ViewOf(Context& context, const Value& reference) {
  RejectPoison(reference);
  const Value& content = context.heap().Read(reference.as<Ref>().cell);
  RejectPoison(content);
  return content.as<ViewPtr>();
}

Tensor ReadView(Context& context, const View& view, bool counts_as_read) {
  const Value& content = counts_as_read ? context.heap().Read(view.storage) : context.heap().Peek(view.storage).content;
  RejectPoison(content);
  Tensor base = content.as<Tensor>();
  if (!view.step) return base;
  if (view.step->base == base.value() || !counts_as_read) return view.step->result;
  return Replay(StepsFromBase(view), base);
}

void WriteView(Context& context, const View& view, const Tensor& elements) {
  if (StepsFromBase(view).size() > kLongestChain) {
    ir::RefuseWithHint(absl::StrCat("it writes through a chain of more than ", kLongestChain, " views"),
                       "take each view from the first tensor, not from the view before it");
  }
  const Tensor updated =
      view.step ? WriteBack(StepsFromBase(view), ReadView(context, {.storage = view.storage}), elements) : elements;
  PoisonDoubtfulAliases(context, view.storage);
  context.heap().Write(view.storage, updated);
}

void PoisonDoubtfulAliases(Context& context, CellId cell) {
  if (context.frozen().contains(cell)) {
    ir::RefuseWithHint("it writes to memory that a sparse tensor shares",
                       "write to a clone(), or build the sparse tensor afterwards");
  }
  ++context.mutations();
  if (context.heap().Peek(cell).inherited) context.writers().try_emplace(cell, context.builder().origin());
  const std::vector<CellId> aliases = context.heap().SoundAliases(cell);
  if (aliases.empty()) return;
  const Poison poison{std::make_shared<const ir::Diagnostic>(context.Blame(
      {.reason = "this write may or may not reach another value that is used later: whether the two share memory "
                 "depends on strides, on a branch or on a list that is only known at run time",
       .hint = "write to a clone(), or use the operator that is not in place"}))};
  for (const CellId alias : aliases) context.heap().Write(alias, poison);
}

}  // namespace tsonnx::lowering
