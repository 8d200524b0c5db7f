#include "lib/lowering/assignment.h"

#include "lib/lowering/context.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/promotion.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

// A resized view is contiguous, starts where it did, and so covers other elements of its base than before.
void WriteOverBase(Context& context, const View& view, const Tensor& old, const Tensor& result) {
  const Tensor base = ReadView(context, {.storage = view.storage});
  const bool stays_as_it_is = old.rank() == result.rank() && ir::Possibly(Equal(old.numel(), result.numel()));
  if (!view.layout || (stays_as_it_is && !view.contiguous) || !base.is_plain() || base.dtype() != result.dtype()) {
    ir::RefuseWithHint(absl::StrCat("PyTorch resizes the view `out` unless its shape ", ir::ToString(old.shape()),
                                    " is the result's, ", ir::ToString(result.shape())),
                       "write the result with copy_()");
  }
  const Tensor flat = Flatten(base);
  const Dim& start = view.layout->offset;
  const Tensor spliced = Concat({Slice(flat, 0, 0, start), Flatten(result), Slice(flat, 0, start + result.numel())}, 0);
  WriteView(context, {.storage = view.storage}, Reshape(Narrow(spliced, 0, 0, base.numel()), base.shape()));
}

void Resize(Context& context, const Value& target, const Tensor& old, const Tensor& result) {
  const ViewPtr view = ViewOf(context, target);
  if (view->step) WriteOverBase(context, *view, old, result);
  const Ref resized = NewTensor(context, result, /*contiguous=*/true);
  Rebind(context, target, resized);
  MayShareMemory(context, resized, NewView(context, *view));
  if (!view->step) PoisonDoubtfulAliases(context, ViewOf(context, resized)->storage);
}

// A vector, in the shape of `old` if that has as many elements.
Tensor ShapedByCount(const Tensor& vector, const Tensor& old) {
  if (old.rank() == 1) return vector;
  const ir::Truth same_count = Equal(old.numel(), vector.numel());
  if (same_count == ir::Truth::kUnknown) {
    ir::RefuseWithHint("the rank of `out` afterwards depends on whether it has as many elements as the result",
                       "give `out` one axis");
  }
  return ir::Provably(same_count) ? Reshape(vector, old.shape()) : vector;
}

}  // namespace

void Rebind(Context& context, const Value& target, const Value& source) {
  if (Identical(target, source)) return;
  // One of them may be this very object.
  PoisonDoubtfulAliases(context, ViewOf(context, target)->storage);
  PoisonDoubtfulAliases(context, target.as<Ref>().cell);
  context.heap().Write(target.as<Ref>().cell, ViewOf(context, source));
}

void Assign(Context& context, const Value& target, const Tensor& result, Fit fit) {
  const ViewPtr view = ViewOf(context, target);
  const Tensor old = ReadView(context, *view, /*counts_as_read=*/false);
  RaiseUnless(CanCast(result.dtype(), old.dtype()) || !old.is_plain(), "a ", result.dtype(),
              " result cannot be written to a ", old.dtype(), " tensor");
  Tensor converted = Cast(result, old.dtype());
  if (fit == Fit::kByCount) converted = ShapedByCount(converted, old);
  if (fit != Fit::kExact && !(old.has_rank() && converted.has_rank() && old.shape() == converted.shape())) {
    ir::Require(fit != Fit::kKeeping || !view->step, "a view cannot be resized");
    return Resize(context, target, old, converted);
  }
  WriteView(context, *view, old.has_rank() ? AssumeShape(converted, old.shape()) : converted);
}

}  // namespace tsonnx::lowering
