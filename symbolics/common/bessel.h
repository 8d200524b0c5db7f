#pragma once

#include "symbolics/common/prelude.h"

// Bessel functions of order 0 or 1, of float64 tensors: a power series for small arguments, and Hankel's expansion or
// an integral for the rest. Their errors meet at about 1e-11.

namespace tsonnx::symbolics {

Tensor BesselJ(int order, const Tensor& x);
Tensor BesselY(int order, const Tensor& x);
Tensor BesselI(int order, const Tensor& x);
Tensor BesselK(int order, const Tensor& x);
Tensor ScaledBesselI(int order, const Tensor& x);  // times exp(-|x|)
Tensor ScaledBesselK(int order, const Tensor& x);  // times exp(x)
Tensor AiryAi(const Tensor& x);

}  // namespace tsonnx::symbolics
