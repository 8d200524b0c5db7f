#include <numbers>
#include <optional>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::complex_tensors {
namespace {

void CheckParts(const Tensor& a, const Tensor& b) {
  RaiseUnless(ir::IsFloating(a.dtype()) && a.dtype() == b.dtype(),
              "expected two floating point tensors of one dtype, not ", a.dtype(), " and ", b.dtype());
}

Value Complex(Call& call) {
  const Tensor real = call.tensor("real");
  const Tensor imag = call.tensor("imag");
  CheckParts(real, imag);
  return MakeComplex(real, imag);
}

Value Polar(Call& call) {
  const Tensor magnitude = call.tensor("abs");
  const Tensor angle = call.tensor("angle");
  CheckParts(magnitude, angle);
  return FromPolar(magnitude, angle);
}

Value Angle(Call& call) {
  const Tensor self = call.tensor("self");
  if (!self.is_plain()) return ComplexAngle(self);
  return Where(IsNaN(self), self, Cast(self < 0, self.dtype()) * std::numbers::pi);
}

Tensor ComplexSelf(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(ir::IsComplex(self.dtype()), "expected a complex tensor, not ", self.dtype());
  return self;
}

Value Self(Call& call) { return call.tensor("self"); }
Value Real(Call& call) { return RealPart(call.tensor("self")); }
Value Imag(Call& call) { return ImagPart(ComplexSelf(call)); }
Value Conj(Call& call) { return Conjugate(call.tensor("self")); }
Value ViewAsReal(Call& call) { return ComplexSelf(call).stored(); }

Value ViewAsComplex(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(ir::IsFloating(self.dtype()), "expected a floating point tensor, not ", self.dtype());
  RaiseUnless(self.rank() > 0 && Possibly(Equal(self.size(-1), 2)), "the tensor must have a last axis of size 2");
  Dims shape = self.shape();
  shape.back() = 2;
  return Tensor::Complex(AssumeShape(self, shape));
}

bool SelfIsReal(Call& call) { return call.tensor("self").is_plain(); }

// A layout counted in complex numbers, now counted in their parts.
Layout InParts(Layout layout) {
  for (Dim& stride : layout.strides) stride *= 2;
  layout.offset *= 2;
  return layout;
}

std::optional<Layout> SameLayout(Call& /*call*/, const Layout& layout, const Tensor& /*view*/, size_t /*piece*/) {
  return layout;
}

ViewRules PartRules(bool imaginary) {
  return {.write_back =
              [imaginary](Call& call, const Tensor& updated, size_t) {
                const Tensor self = call.tensor("self");
                if (self.is_plain()) return updated;
                return imaginary ? MakeComplex(RealPart(self), updated) : MakeComplex(updated, ImagPart(self));
              },
          .layout =
              [imaginary](Call& call, const Layout& layout, const Tensor&, size_t) {
                if (SelfIsReal(call)) return layout;
                Layout part = InParts(layout);
                if (imaginary) part.offset += 1;
                return part;
              }};
}

ViewRules AsRealRules() {
  return {.write_back = [](Call&, const Tensor& updated, size_t) { return Tensor::Complex(updated); },
          .layout =
              [](Call&, const Layout& layout, const Tensor&, size_t) {
                Layout pairs = InParts(layout);
                pairs.strides.emplace_back(1);
                return pairs;
              }};
}

ViewRules AsComplexRules() {
  return {.write_back = [](Call&, const Tensor& updated, size_t) { return updated.stored(); },
          .layout =
              [](Call&, Layout layout, const Tensor&, size_t) {
                layout.strides.pop_back();
                for (Dim& stride : layout.strides) stride = FloorDiv(stride, 2);
                layout.offset = FloorDiv(layout.offset, 2);
                return layout;
              }};
}

// For operators that give a real tensor back as it is. `aliases` says whether they share a complex one's memory.
ViewRules ConjugateRules(Truth aliases) {
  return {.write_back = [](Call&, const Tensor& updated, size_t) { return Conjugate(updated); },
          .layout = SameLayout,
          .aliases = [aliases](Call& call,
                               const std::optional<Layout>&) { return SelfIsReal(call) ? Truth::kYes : aliases; }};
}

// Resolving copies a tensor only if its conjugation or negation is still pending, which is not tracked.
ViewRules ResolveRules() {
  return {.write_back = [](Call&, const Tensor& updated, size_t) { return updated; },
          .layout = SameLayout,
          .aliases =
              [](Call& call, const std::optional<Layout>&) {
                return SelfIsReal(call) && call.schema().name == "aten::resolve_conj" ? Truth::kYes : Truth::kUnknown;
              }};
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::complex", Complex);
  registry.Add("aten::polar", Polar);
  registry.Add("aten::angle", Angle).Promoting(Promote::kToFloat, {"self"}).TakingComplex();

  registry.Add("aten::real", Real).TakingComplex().AsView(PartRules(/*imaginary=*/false));
  registry.Add("aten::imag", Imag).TakingComplex().AsView(PartRules(/*imaginary=*/true));
  registry.Add("aten::view_as_real", ViewAsReal).TakingComplex().AsView(AsRealRules());
  registry.Add("aten::view_as_complex", ViewAsComplex).TakingComplex().AsView(AsComplexRules());
  registry.Add("aten::view_as_real_copy", ViewAsReal).TakingComplex().WithContiguousResult();
  registry.Add("aten::view_as_complex_copy", ViewAsComplex).WithContiguousResult();

  registry.Add({"aten::conj", "aten::_conj"}, Conj).TakingComplex().AsView(ConjugateRules(Truth::kYes));
  registry.Add("aten::conj_physical", Conj).TakingComplex().AsView(ConjugateRules(Truth::kNo));
  registry.Add({"aten::_conj_physical", "aten::_conj_copy"}, Conj).TakingComplex();
  registry.Add({"aten::resolve_conj", "aten::resolve_neg"}, Self).TakingComplex().AsView(ResolveRules());
}

}  // namespace tsonnx::symbolics::complex_tensors
