// Padding. A negative amount crops.

#include <algorithm>
#include <array>

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::padding {
namespace {

// In ONNX's order: the amount before each axis, then the amount after each.
Dims Amounts(Call& call) {
  const Dims given = call.dims(call.has("pad") ? "pad" : "padding");
  const Dims shape = call.tensor("self").shape();
  const size_t rank = shape.size();
  RaiseUnless(given.size() % 2 == 0 && given.size() <= 2 * rank, given.size(), " amounts cannot pad ", rank, " axes");
  Dims amounts(2 * rank, 0);
  for (size_t i = 0; i < given.size(); i += 2) {
    const size_t axis = rank - 1 - i / 2;
    amounts[axis] = given[i];
    amounts[axis + rank] = given[i + 1];
    RaiseUnless(Possibly(GreaterOrEqual(shape[axis] + given[i] + given[i + 1], 0)), "the padding crops more than the ",
                shape[axis], " elements of axis ", axis);
  }
  return amounts;
}

Tensor EmitPad(const Tensor& x, const Dims& amounts, const std::optional<Tensor>& value, std::string_view mode) {
  if (std::ranges::all_of(amounts, [](const Dim& amount) { return amount == 0; })) return x;
  return Emit("Pad", {x, IntsTensor(x.context(), amounts), value}, {{"mode", mode}});
}

Tensor PadWithValue(const Tensor& x, const Dims& amounts, const Scalar& value) {
  const auto pad = [&](const Tensor& part, const std::optional<Tensor>& filler) {
    return EmitPad(part, amounts, filler, "constant");
  };
  if (ir::IsComplex(x.dtype())) {
    const Tensor filler = value.ToTensor(x.context(), x.dtype());
    return MakeComplex(pad(RealPart(x), RealPart(filler)), pad(ImagPart(x), ImagPart(filler)));
  }
  if (const Quantization* quantization = x.quantization()) {
    Require(!quantization->axis, "only a tensor that is quantized per tensor can be padded");
    const Tensor filler = value.Is(0) ? quantization->zero_point
                                      : Emit("QuantizeLinear", {value.ToTensor(x.context(), kFloat32),
                                                                quantization->scale, quantization->zero_point});
    return Tensor::Quantized(pad(x.stored(), filler), *quantization);
  }
  return pad(x, value.Is(0) ? std::nullopt : std::optional(ScalarLike(x, value)));
}

// Applies the negative amounts alone.
Tensor Crop(Tensor x, const Dims& amounts) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim before = Max(-amounts[axis], 0);
    x = Narrow(x, axis, before, Max(x.size(axis) - before - Max(-amounts[axis + x.rank()], 0), 0));
  }
  return x;
}

// ONNX Runtime fails to wrap an empty tensor, so one that may be empty goes round the Pad node.
Tensor Wrap(const Tensor& x, const Dims& amounts) {
  Dims shape = x.shape();
  Dim unpadded = 1;  // an axis that is padded cannot be empty
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim added = amounts[axis] + amounts[axis + x.rank()];
    if (Possibly(Equal(added, 0))) unpadded *= shape[axis];
    shape[axis] += added;
  }
  if (shape == x.shape()) return x;
  if (!TargetHas(x.context(), Fault::kEmptyOperands)) return EmitPad(x, amounts, std::nullopt, "wrap");
  const auto empty = [&] { return Tensors{Full(x.context(), shape, 0, x.dtype())}; };
  const auto wrapped = [&] { return Tensors{EmitPad(x, amounts, std::nullopt, "wrap")}; };
  return AssumeShape(If(Eq(IntTensor(x.context(), unpadded), 0), empty, wrapped).front(), shape);
}

// A circle closes on what cropping leaves. Where that is too little, PyTorch gives memory that it never wrote.
Tensor PadCircle(const Tensor& x, const Dims& amounts, const Dims& added) {
  const Tensor left = Crop(x, amounts);
  Dims shape = x.shape();
  Dim least_left = 1;  // on an axis that is cropped at one end and padded at the other
  bool is_too_little = false;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    shape[axis] += amounts[axis] + amounts[axis + x.rank()];
    const Dim needed = Max(added[axis], added[axis + x.rank()]);
    if (needed == 0 || left.size(axis) == x.size(axis)) continue;
    least_left = Min(least_left, left.size(axis));
    is_too_little |= Provably(Less(left.size(axis), needed)) && Provably(Greater(shape[axis], 0));
  }
  Require(!is_too_little || ir::Product(shape) == 0,
          "the padding crops elements that it would repeat, so PyTorch's result is undefined");
  const auto nothing = [&] { return Tensors{Full(x.context(), shape, 0, x.dtype())}; };
  const auto wrapped = [&] { return Tensors{Wrap(left, added)}; };
  return AssumeShape(If(Eq(IntTensor(x.context(), least_left), 0), nothing, wrapped).front(), shape);
}

// A reflection or an edge may show what is cropped.
Tensor PadWithOwnElements(const Tensor& x, const Dims& amounts, std::string_view mode) {
  Dims added = amounts;
  for (int64_t i = 0; i < std::ssize(added); ++i) {
    added[i] = Max(added[i], 0);
    const Dim size = x.size(i % x.rank());
    RaiseUnless(added[i] == 0 || mode == "edge" || Possibly(LessOrEqual(added[i], mode == "wrap" ? size : size - 1)),
                "an axis of size ", size, " is too short to give a padding of ", added[i]);
  }
  const auto pad = [&](const Tensor& part) {
    if (mode == "wrap") return PadCircle(part, amounts, added);
    return Crop(EmitPad(part, added, std::nullopt, mode), amounts);
  };
  if (ir::IsComplex(x.dtype())) return MakeComplex(pad(RealPart(x)), pad(ImagPart(x)));
  return x.is_plain() ? pad(x) : Tensor::Quantized(pad(x.stored()), *x.quantization());
}

Tensor PadInMode(Call& call, std::string_view mode) {
  const Tensor self = call.tensor("self");
  const Scalar value = call.scalar("value", 0);
  if (mode == "constant") return PadWithValue(self, Amounts(call), value);
  RaiseUnless(value.known().value_or(0) == 0, "only constant padding takes a value");
  return PadWithOwnElements(self, Amounts(call), mode);
}

struct Mode {
  std::string_view torch;
  std::string_view onnx;
};
// In the order of at::padding_mode.
constexpr std::array<Mode, 4> kModes = {
    {{"reflect", "reflect"}, {"replicate", "edge"}, {"circular", "wrap"}, {"constant", "constant"}}};

Value PadByName(Call& call) {
  const auto* mode = std::ranges::find(kModes, call.string("mode"), &Mode::torch);
  RaiseUnless(mode != kModes.end(), "unknown padding mode ", call.string("mode"));
  return PadInMode(call, mode->onnx);
}

Value PadByNumber(Call& call) {
  const int64_t mode = call.integer("mode");
  RaiseUnless(mode >= 0 && mode < std::ssize(kModes), "unknown padding mode ", mode);
  return PadInMode(call, kModes.at(mode).onnx);
}

Symbolic Always(std::string_view mode) {
  return [mode](Call& call) { return PadInMode(call, mode); };
}

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, const Symbolic& symbolic) {
    registry.Add(keys, symbolic).TakingComplex().TakingQuantized();
  };
  add({"aten::pad"}, PadByName);
  add({"aten::_pad_enum"}, PadByNumber);
  add({"aten::constant_pad_nd"}, Always("constant"));
  add({"aten::reflection_pad1d", "aten::reflection_pad2d", "aten::reflection_pad3d"}, Always("reflect"));
  add({"aten::replication_pad1d", "aten::replication_pad2d", "aten::replication_pad3d"}, Always("edge"));
  add({"aten::_pad_circular"}, Always("wrap"));
}

}  // namespace tsonnx::symbolics::padding
