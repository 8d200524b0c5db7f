// The Bessel and Airy functions of torch.special.

#include "symbolics/common/bessel.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::bessel_functions {
namespace {

Symbolic OfOrder(int order, Tensor (*function)(int order, const Tensor& x)) {
  return Formula([=](const Tensor& x) { return function(order, x); }, kFloat64);
}

}  // namespace

void Register(Registry& registry) {
  AddFloating(registry, {"aten::special_bessel_j0", "prims::bessel_j0"}, OfOrder(0, BesselJ));
  AddFloating(registry, {"aten::special_bessel_j1", "prims::bessel_j1"}, OfOrder(1, BesselJ));
  AddFloating(registry, {"aten::special_bessel_y0"}, OfOrder(0, BesselY));
  AddFloating(registry, {"aten::special_bessel_y1"}, OfOrder(1, BesselY));
  AddFloating(registry, {"aten::i0", "aten::special_i0", "aten::special_modified_bessel_i0", "prims::bessel_i0"},
              OfOrder(0, BesselI));
  AddFloating(registry, {"aten::special_i1", "aten::special_modified_bessel_i1", "prims::bessel_i1"},
              OfOrder(1, BesselI));
  AddFloating(registry, {"aten::special_i0e", "prims::bessel_i0e"}, OfOrder(0, ScaledBesselI));
  AddFloating(registry, {"aten::special_i1e", "prims::bessel_i1e"}, OfOrder(1, ScaledBesselI));
  AddFloating(registry, {"aten::special_modified_bessel_k0"}, OfOrder(0, BesselK));
  AddFloating(registry, {"aten::special_modified_bessel_k1"}, OfOrder(1, BesselK));
  AddFloating(registry, {"aten::special_scaled_modified_bessel_k0"}, OfOrder(0, ScaledBesselK));
  AddFloating(registry, {"aten::special_scaled_modified_bessel_k1"}, OfOrder(1, ScaledBesselK));
  AddFloating(registry, {"aten::special_airy_ai"}, Formula(AiryAi, kFloat64));
}

}  // namespace tsonnx::symbolics::bessel_functions
