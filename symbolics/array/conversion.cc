// Operators that keep the shape and the place of every element: aliases, copies, casts and fills.

#include <array>
#include <utility>

#include "lib/lowering/references.h"
#include "lib/lowering/torch_codes.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::conversion {
namespace {

const Tensor& Self(Call& call) { return call.value(0).as<Tensor>(); }

Value Same(Call& call) {
  call.ignore({"stride"});
  return Self(call);
}

using AliasRule = Truth (*)(Call&, const std::optional<Layout>&);

ViewRules SameElements(AliasRule aliases = nullptr) {
  return {
      .write_back = [](Call&, const Tensor& updated, size_t) { return updated; },
      .layout = [](Call&, const Layout& layout, const Tensor&, size_t) { return layout; },
      .aliases = aliases,
  };
}

// Whether `self` is laid out as the call asks, so that it needs no copy.
Truth HasMemoryFormat(Call& call, const std::optional<Layout>& layout) {
  const int64_t format = call.integer("memory_format", kPreserveFormat);
  if (format == kPreserveFormat) return Truth::kYes;
  if (format != kContiguousFormat || !Self(call).has_rank()) return Truth::kUnknown;
  return IsContiguous(Self(call).shape(), layout);
}

Truth DependsOnDevice(Call& /*call*/, const std::optional<Layout>& /*layout*/) { return Truth::kUnknown; }

// The operators that have their dtype in their name.
constexpr auto kNamedCasts = std::to_array<std::pair<std::string_view, DType>>({
    {"aten::chalf", kComplex32},
    {"aten::_cast_Byte", kUInt8},
    {"aten::_cast_Char", kInt8},
    {"aten::_cast_Short", kInt16},
    {"aten::_cast_Int", kInt32},
    {"aten::_cast_Long", kInt64},
    {"aten::_cast_Half", kFloat16},
    {"aten::_cast_Float", kFloat32},
    {"aten::_cast_Double", kFloat64},
});

DType TargetDType(Call& call) {
  for (const auto& [name, dtype] : kNamedCasts) {
    if (name == call.schema().name) return dtype;
  }
  if (call.has("other")) return call.tensor("other").dtype();
  return call.optional_dtype("dtype").value_or(Self(call).dtype());
}

Tensor Convert(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  RaiseUnless(!ir::IsQuantized(x.dtype()) && !ir::IsQuantized(dtype), "cannot convert ", x.dtype(), " to ", dtype);
  return Cast(x, dtype);
}

Value To(Call& call) {
  call.ignore({"copy", "masked_grad"});
  return Convert(Self(call), TargetDType(call));
}

Truth ChangesNothing(Call& call, const std::optional<Layout>& layout) {
  if (TargetDType(call) != Self(call).dtype() || call.flag("copy", false)) return Truth::kNo;
  if (call.has("device") && call.value("device").as<Device>().type != "cpu") return Truth::kUnknown;
  // `to` copies only when the format that the strides suggest is another, which gaps between elements do not change.
  return Provably(HasMemoryFormat(call, layout)) ? Truth::kYes : Truth::kUnknown;
}

// The second argument, a tensor or a number, in the shape and dtype of the first.
Value Overwrite(Call& call) {
  const Tensor& self = Self(call);
  if (const auto* number = call.value(1).get_if<Scalar>()) return FullLike(self, *number);
  const Tensor source = Convert(call.value(1).as<Tensor>(), self.dtype());
  if (!self.has_rank() || !source.has_rank()) {
    if (!source.is_plain()) ir::RefuseUnknownRank("the rank of a complex tensor must be known");
    const Tensor expanded = Emit("Expand", {source, ShapeOf(self)});
    return self.has_rank() ? Reshape(expanded, self.shape()) : expanded;
  }
  return BroadcastTo(source, self.shape());
}

Value Zero(Call& call) { return FullLike(call.tensor("self"), 0); }

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, const Symbolic& symbolic) -> Registration& {
    return registry.Add(keys, symbolic).TakingComplex().TakingQuantized();
  };
  add({"aten::alias", "aten::detach", "aten::lift", "aten::lift_fresh", "aten::cpu", "aten::data", "prim::data",
       "aten::requires_grad_", "prims::view_of"},
      Same)
      .AsView(SameElements());
  add({"aten::contiguous"}, Same).AsView(SameElements(HasMemoryFormat)).WithContiguousResult();
  add({"aten::cuda", "aten::pin_memory", "prims::device_put"}, Same).AsView(SameElements(DependsOnDevice));
  add({"aten::clone", "aten::_lazy_clone", "aten::_pin_memory", "prims::clone"}, Same);
  add({"aten::alias_copy", "aten::detach_copy", "aten::lift_fresh_copy"}, Same).WithContiguousResult();
  add({"prims::copy_strided"}, Same).WithContiguousResult(false);

  add({"aten::to.device", "aten::to.dtype", "aten::to.dtype_layout", "aten::to.other", "aten::to.prim_Device",
       "aten::to.prim_dtype", "aten::to.prim_other", "aten::type_as", "aten::to_dense", "aten::chalf",
       "aten::_cast_Byte", "aten::_cast_Char", "aten::_cast_Short", "aten::_cast_Int", "aten::_cast_Long",
       "aten::_cast_Half", "aten::_cast_Float", "aten::_cast_Double"},
      To)
      .AsView(SameElements(ChangesNothing));
  add({"aten::_to_copy", "prims::convert_element_type"}, To);

  registry
      .Add({"aten::copy", "aten::copy_.Tensor", "aten::copy_.int", "aten::copy_.float", "aten::fill.Scalar",
            "aten::fill.Tensor", "prims::fill", "prims::copy_to"},
           Overwrite)
      .TakingComplex()
      .IgnoringElementsOfSelf();
  registry.Add("aten::zero", Zero).TakingComplex().IgnoringElementsOfSelf();

  registry.Decline({"aten::set_", "aten::set"}, "it changes which memory a tensor stands for", "assign a new tensor");
}

}  // namespace tsonnx::symbolics::conversion
