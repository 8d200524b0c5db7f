#include "lib/lowering/promotion.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "lib/lowering/environment.h"

namespace tsonnx::lowering {
namespace {

using enum ir::DType;

int KindOfNumber(DType dtype) { return ir::IsComplex(dtype) ? 3 : ir::IsFloating(dtype) ? 2 : dtype == kBool ? 0 : 1; }

// The promoted dtype of each category, from the highest: tensors with axes, 0-d tensors, numbers.
using Categories = std::array<std::optional<DType>, 3>;

void Collect(Context& context, const Value& operand, size_t unknown_rank_category, Categories& categories) {
  const auto add = [&](size_t category, DType dtype) {
    std::optional<DType>& slot = categories.at(category);
    slot = slot ? PromoteTypes(*slot, dtype) : dtype;
  };
  if (const auto* tensor = operand.get_if<Tensor>()) {
    add(!tensor->has_rank() ? unknown_rank_category : tensor->rank() == 0 ? 1 : 0, tensor->dtype());
  } else if (const auto* number = operand.get_if<Scalar>()) {
    add(2, DefaultDTypeFor(context, *number));
  } else if (const auto* sequence = operand.get_if<Sequence>()) {
    add(0, sequence->items.dtype());
  } else if (const Values* items = operand.children()) {
    for (const Value& item : *items) Collect(context, item, unknown_rank_category, categories);
  }
}

DType Outrank(DType higher, DType lower) {
  if (KindOfNumber(lower) <= KindOfNumber(higher)) return higher;
  return ir::IsComplex(lower) && ir::IsFloating(higher) ? ir::ComplexOf(higher) : lower;
}

DType Combine(Context& context, std::span<const Value> operands, size_t unknown_rank_category) {
  Categories categories;
  for (const Value& operand : operands) Collect(context, operand, unknown_rank_category, categories);
  std::optional<DType> result;
  for (const std::optional<DType>& higher : categories | std::views::reverse) {
    if (higher) result = result ? Outrank(*higher, *result) : *higher;
  }
  return result.value_or(DefaultDType(context));
}

}  // namespace

DType PromoteTypes(DType a, DType b) {
  if (a == b) return a;
  ir::Require(!ir::IsQuantized(a) && !ir::IsQuantized(b), a, " and ", b, " have no common dtype");
  if (a > b) std::swap(a, b);  // the enum is ordered by kind, then mostly by width
  if (ir::IsComplex(b)) return KindOfNumber(a) >= 2 ? ir::ComplexOf(PromoteTypes(ir::StoredAs(a), ir::StoredAs(b))) : b;
  if (a == kFloat16 && b == kBFloat16) return kFloat32;
  if (a == kUInt8 && b == kInt8) return kInt16;
  RaiseUnless(b < kUInt16 || b > kUInt64, a, " and ", b, " have no common dtype");
  return b;
}

DType ResultType(Context& context, std::span<const Value> operands) {
  const DType result = Combine(context, operands, 0);
  const bool ranks_known = std::ranges::all_of(
      operands, [](const Value& operand) { return !operand.is<Tensor>() || operand.as<Tensor>().has_rank(); });
  if (!ranks_known && result != Combine(context, operands, 1)) {
    ir::RefuseUnknownRank("the result's dtype depends on a rank that is only known at run time");
  }
  return result;
}

DType DefaultDTypeFor(Context& context, const Scalar& number) {
  if (number.is_complex()) return ir::ComplexOf(DefaultDType(context));
  return number.is_float() ? DefaultDType(context) : number.dtype();
}

bool CanCast(DType from, DType to) { return KindOfNumber(from) <= KindOfNumber(to); }

}  // namespace tsonnx::lowering
