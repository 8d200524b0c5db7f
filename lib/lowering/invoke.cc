#include "lib/lowering/invoke.h"

#include <algorithm>

#include "lib/lowering/context.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/promotion.h"
#include "lib/lowering/sparse_tensor.h"

namespace tsonnx::lowering {
namespace {

using Positions = std::vector<size_t>;

Positions PositionsOf(const Call& call, const std::vector<std::string>& names) {
  Positions positions;
  for (const std::string& name : names) {
    if (const auto position = call.Position(name)) positions.push_back(*position);
  }
  return positions;
}

void MapTensors(Value& value, const std::function<Tensor(const Tensor&)>& map) {
  if (value.is<Tensor>()) {
    value = map(value.as<Tensor>());
  } else if (Values* items = value.children(); items != nullptr && !value.is<Record>()) {
    for (Value& item : *items) MapTensors(item, map);
  }
}

// The first tensor or number inside that has such a dtype.
const Value* FindDType(const Value& value, bool (*matches)(DType)) {
  if (const auto* tensor = value.get_if<Tensor>()) return matches(tensor->dtype()) ? &value : nullptr;
  if (const auto* number = value.get_if<Scalar>()) return matches(number->dtype()) ? &value : nullptr;
  if (!value.is<List>()) return nullptr;
  for (const Value& item : value.as<List>().items) {
    if (const Value* found = FindDType(item, matches)) return found;
  }
  return nullptr;
}

bool AnyArgument(const Call& call, bool (*matches)(DType)) {
  return std::ranges::any_of(call.arguments(),
                             [&](const Value& value) { return FindDType(value, matches) != nullptr; });
}

void PromoteOperands(const Registration& registration, Call& call) {
  const Positions positions = PositionsOf(call, registration.operands);
  Values operands;
  for (const size_t position : positions) operands.push_back(call.arguments()[position]);

  DType dtype = ResultType(call, operands);
  if (registration.promotion == Promote::kToFloat && !ir::IsFloating(dtype) && !ir::IsComplex(dtype)) {
    dtype = DefaultDType(call);
  }

  for (const size_t position : positions) {
    // Beside a half, a 0-d tensor keeps its digits until it is read as a tensor, as a number does.
    const auto* lone = call.arguments()[position].get_if<Tensor>();
    if (!ir::IsHalf(dtype) || lone == nullptr || !lone->has_rank() || lone->rank() > 0) {
      MapTensors(call.arguments()[position], [&](const Tensor& tensor) { return Cast(tensor, dtype); });
    }
    call.SetOperandType(position,
                        ir::StoredAs(dtype) == dtype || registration.takes_complex ? dtype : ir::StoredAs(dtype));
  }
}

Value Run(const Registration& registration, Call& call) {
  if (const auto& observer = call.context().settings().on_symbolic) observer(registration);
  Value result = registration.symbolic(call);
  call.RefuseUnreadArguments();
  return result;
}

Positions MovedPositions(const Registration& registration, const Call& call) {
  return registration.moved.empty() && registration.view ? Positions{0} : PositionsOf(call, registration.moved);
}

Value JoinParts(Value real, const Value& imag) {
  if (real.is<Tensor>()) return MakeComplex(real.as<Tensor>(), imag.as<Tensor>());
  ir::Require(real.children() != nullptr, "complex tensors are not supported in ", real.kind_name());
  for (size_t i = 0; i < real.children()->size(); ++i) {
    real.children()->at(i) = JoinParts(real.children()->at(i), imag.children()->at(i));
  }
  return real;
}

Value RunOnComplexParts(const Registration& registration, const Call& call) {
  const auto run = [&](Tensor (*part)(const Tensor&)) {
    Call copy = call;
    for (const size_t position : MovedPositions(registration, call)) {
      Value& moved = copy.arguments()[position];
      if (const auto* number = moved.get_if<Scalar>()) {
        moved = Scalar::Of(part(number->ToTensor(call.context(), number->dtype())));
      }
      MapTensors(moved, part);
    }
    // Of the `other` of view_as and its kin, only the shape counts.
    if (const auto other = copy.Position("other"); other && registration.view)
      MapTensors(copy.arguments()[*other], RealPart);
    ir::Require(!AnyArgument(copy, ir::IsComplex), "complex numbers are not supported by this operator");
    ir::Require(registration.only_moves || !copy.has("dtype"), "`dtype` is not supported for complex numbers");
    return Run(registration, copy);
  };
  Value real = run(RealPart);
  if (registration.view && registration.moved.empty() && FindDType(call.arguments().front(), ir::IsComplex) == nullptr)
    return real;
  return JoinParts(std::move(real), run(ImagPart));
}

Value RunOnQuantizedIntegers(const Registration& registration, Call& call) {
  std::optional<Tensor> first;
  const auto strip = [&](const Tensor& tensor) {
    if (!first) first = tensor;
    const Quantization* quantization = tensor.quantization();
    ir::Require(quantization != nullptr && !quantization->axis && first->quantization() != nullptr &&
                    Identical(Tensor::Quantized(*first, *quantization), *first),
                "quantized tensors are only supported here with one common scale and zero point");
    return tensor.stored();
  };
  for (const size_t position : registration.only_moves ? MovedPositions(registration, call) : Positions{}) {
    ir::Require(!call.arguments()[position].is<Scalar>(), "a number cannot be written into a quantized tensor");
    MapTensors(call.arguments()[position], strip);
  }
  if (AnyArgument(call, ir::IsQuantized)) {
    ir::RefuseWithHint("quantized tensors are not supported by this operator", "dequantize the tensor first");
  }
  Value result = Run(registration, call);
  ir::Require(!result.is<Sequence>(), "quantized tensors are not supported in ", result.kind_name());
  MapTensors(result, [&](const Tensor& integers) { return Tensor::Quantized(integers, *first->quantization()); });
  return result;
}

}  // namespace

Value Invoke(const Registration& registration, Call call) {
  if (registration.on_heap || std::ranges::any_of(call.arguments(), SparseTensor::Is)) return Run(registration, call);
  if (AnyArgument(call, ir::IsQuantized)) {
    return registration.takes_quantized ? Run(registration, call) : RunOnQuantizedIntegers(registration, call);
  }
  if (registration.promotion != Promote::kNone) PromoteOperands(registration, call);
  const bool by_parts = !registration.takes_complex && AnyArgument(call, ir::IsComplex);
  return by_parts ? RunOnComplexParts(registration, call) : Run(registration, call);
}

std::optional<Tensor> MoveParts(const Tensors& tensors,
                                const std::function<std::optional<Tensor>(const Tensors&)>& move) {
  const auto run = [&](const auto& part) {
    Tensors parts;
    for (const Tensor& tensor : tensors) parts.push_back(part(tensor));
    return move(parts);
  };
  const Tensor& first = tensors.front();
  if (ir::IsComplex(first.dtype())) {
    const std::optional<Tensor> real = run(RealPart);
    return real ? std::optional(MakeComplex(*real, run(ImagPart).value())) : std::nullopt;
  }
  ir::Require(first.is_plain(), "a write through a view of a quantized tensor is not supported");
  return move(tensors);
}

}  // namespace tsonnx::lowering
