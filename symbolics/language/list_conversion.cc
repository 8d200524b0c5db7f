// From numbers and nested lists of them to tensors, and back.

#include <array>
#include <memory>

#include "lib/lowering/references.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::list_conversion {
namespace {

// A longer row becomes one Sequence rather than one node for each number.
constexpr int64_t kMaxSeparateNumbers = 256;

// Of the dtype in which Python holds the numbers; `if_empty` is for a list that has none.
Tensor Packed(Context& context, const Value& data, std::optional<DType> if_empty) {
  if (const auto* number = data.get_if<Scalar>()) return number->ToTensor(context, number->dtype());
  if (const auto* table = data.get_if<Table>()) return MoveAxis(Packed(context, *table->columns, if_empty), -1, 0);
  if (const auto* sequence = data.get_if<Sequence>(); sequence != nullptr && sequence->of_numbers) {
    return sequence->items;
  }
  const Values& items = data.as<List>().items;
  if (items.empty()) {
    if (!if_empty) RefuseWithHint("the type of an empty list's items is not known", "pass a dtype");
    return Full(context, {0}, 0, *if_empty);
  }
  if (items.front().is<Scalar>() && items.front().as<Scalar>().is_int()) {
    return ToSequence(context, items, true, kInt64).items;
  }
  std::vector<double> known;
  for (const Value& item : items) {
    if (const auto value = item.is<Scalar>() ? item.as<Scalar>().known() : std::nullopt) known.push_back(*value);
  }
  if (known.size() == items.size()) return RealsTensor(context, known, items.front().as<Scalar>().dtype());
  Tensors rows;
  for (const Value& item : items) {
    rows.push_back(Packed(context, item, if_empty));
    RaiseUnless(rows.back().rank() == 0 || Possibly(Equal(rows.back().size(0), rows.front().size(0))),
                "the rows of a tensor must have one length");
  }
  if (rows.front().is_plain()) return Stack(rows, 0);
  for (Tensor& row : rows) row = row.stored();
  return Tensor::Complex(Stack(rows, 0));
}

Value NewTensorOf(Call& call) {
  const std::optional<DType> dtype = call.optional_dtype("dtype");
  const Value& data = call.value(0);
  if (const auto* number = data.get_if<Scalar>()) {
    return number->ToTensor(call, dtype.value_or(DefaultDTypeFor(call, *number)));
  }
  const Tensor packed = Packed(call, data, dtype);
  if (dtype) return Cast(packed, *dtype);
  if (IsComplex(packed.dtype())) return Cast(packed, ComplexOf(DefaultDType(call)));
  return IsFloating(packed.dtype()) ? Cast(packed, DefaultDType(call)) : packed;
}

Value AsTensor(Call& call) {
  const Tensor data = call.tensor("data");
  return Cast(data, call.optional_dtype("dtype").value_or(data.dtype()));
}

Truth KeepsDType(Call& call, const std::optional<Layout>& /*layout*/) {
  return !call.has("dtype") || call.dtype("dtype") == call.tensor("data").dtype() ? Truth::kYes : Truth::kNo;
}

// Nested lists of the numbers in `x`. With `as_columns`, the innermost are always Sequences.
Value Unpacked(const Tensor& x, bool as_columns = false) {
  if (x.rank() == 0) return Scalar::Of(x);
  const std::optional<int64_t> length = x.size(0).known();
  if (x.rank() == 1) {
    if (as_columns || !length || *length > kMaxSeparateNumbers) return Sequence{x, true};
    if (x.dtype() == kInt64) return ToDims(x);
  }
  if (!length) {
    const Dims shape = x.shape();
    if (as_columns || !ir::Known(std::span(shape).subspan(1)) || x.numel() == 0) {
      RefuseWithHint("of nested lists, only one level can have a run-time length", "index the tensor itself");
    }
    return Table{std::make_shared<const Value>(Unpacked(MoveAxis(x, 0, -1), true))};
  }
  List rows;
  for (int64_t i = 0; i < *length; ++i) rows.items.push_back(Unpacked(Select(x, 0, i), as_columns));
  return rows;
}

Value ToList(Call& call) {
  constexpr std::array kElements = {kInt64, kFloat64, kBool};
  const Tensor self = call.tensor("self");
  const int64_t element = call.integer("element");
  Require(element < std::ssize(kElements), "lists of complex numbers are not supported");
  const DType dtype = kElements.at(element);
  RaiseUnless(self.rank() == call.integer("dim"), "the annotated list's depth is not the tensor's rank");
  RaiseUnless(IsFloating(self.dtype()) == IsFloating(dtype) && IsInteger(self.dtype()) == IsInteger(dtype),
              "the annotated list cannot hold ", self.dtype());
  return Unpacked(Cast(self, dtype));
}

}  // namespace

void Register(Registry& registry) {
  registry.AddForNonTensors("aten::tensor", NewTensorOf).TakingComplex();
  registry.AddForNonTensors("aten::as_tensor", NewTensorOf).TakingComplex();
  registry.Add("aten::as_tensor", AsTensor).AsView({.aliases = KeepsDType}).TakingComplex();
  registry.Add("prim::tolist", ToList);
}

}  // namespace tsonnx::symbolics::list_conversion
