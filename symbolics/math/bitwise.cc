// Logical and bitwise operators, and shifts.

#include <climits>
#include <cstdint>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::bitwise {
namespace {

Symbolic Logical(std::string_view op) {
  return Elementwise([op](const Tensor& a, const Tensor& b) { return Binary(op, NonZero(a), NonZero(b)); });
}

Tensor LogicalNot(const Tensor& x) { return !NonZero(x); }

void RaiseUnlessIntegral(const Tensor& x) {
  RaiseUnless(!IsFloating(x.dtype()), "bitwise operators are not implemented for ", x.dtype());
}

Symbolic Bitwise(std::string_view on_bools, std::string_view on_integers) {
  return Elementwise([=](const Tensor& a, const Tensor& b) {
    RaiseUnlessIntegral(a);
    return Binary(a.dtype() == kBool ? on_bools : on_integers, a, b);
  });
}

Tensor BitwiseNot(const Tensor& x) {
  RaiseUnlessIntegral(x);
  return x.dtype() == kBool ? !x : Emit("BitwiseNot", {x});
}

// ONNX shifts only unsigned integers, so shifts multiply and divide by this: 2^count for counts in [0, limit), else 0.
Tensor PowerOfTwo(const Tensor& count, int limit) {
  RaiseUnless(IsInteger(count.dtype()), "shifts are not implemented for ", count.dtype());
  Ints powers(limit + 1, 0);
  for (int i = 0; i < limit; ++i) powers[i] = static_cast<int64_t>(uint64_t{1} << i);
  const Tensor table = Constant(count.context(), ir::TensorData::FromInts(count.dtype(), {limit + 1}, powers));
  const Tensor index = Cast(count, kInt64);
  return Gather(table, 0, Where((index >= 0) & (index < limit), index, limit));
}

Tensor ShiftLeft(const Tensor& x, const Tensor& count) { return x * PowerOfTwo(count, CHAR_BIT * ByteSize(x.dtype())); }

// A count that is out of range leaves only the sign.
Tensor ShiftRight(const Tensor& x, const Tensor& count) {
  const bool is_signed = !IsUnsigned(x.dtype());
  const Tensor divisor = PowerOfTwo(count, CHAR_BIT * ByteSize(x.dtype()) - (is_signed ? 1 : 0));
  const Tensor in_range = NonZero(divisor);
  return Where(in_range, FloorDivide(x, Where(in_range, divisor, 1)), 0 - Cast(x < 0, x.dtype()));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::logical_and", Logical("And")).TakingComplex();
  registry.Add("aten::logical_or", Logical("Or")).TakingComplex();
  registry.Add("aten::logical_xor", Logical("Xor")).TakingComplex();
  registry.Add("aten::logical_not", Elementwise(LogicalNot)).TakingComplex();

  registry.Add({"aten::bitwise_not", "prims::bitwise_not"}, Elementwise(BitwiseNot));
  AddOperator(registry,
              {"aten::bitwise_and.Tensor", "aten::bitwise_and.Scalar", "aten::bitwise_and.Scalar_Tensor",
               "aten::__and__.Tensor", "aten::__and__.Scalar", "prims::bitwise_and"},
              Bitwise("And", "BitwiseAnd"));
  AddOperator(registry,
              {"aten::bitwise_or.Tensor", "aten::bitwise_or.Scalar", "aten::bitwise_or.Scalar_Tensor",
               "aten::__or__.Tensor", "aten::__or__.Scalar", "prims::bitwise_or"},
              Bitwise("Or", "BitwiseOr"));
  AddOperator(registry,
              {"aten::bitwise_xor.Tensor", "aten::bitwise_xor.Scalar", "aten::bitwise_xor.Scalar_Tensor",
               "aten::__xor__.Tensor", "aten::__xor__.Scalar", "prims::bitwise_xor"},
              Bitwise("Xor", "BitwiseXor"));
  AddOperator(registry,
              {"aten::bitwise_left_shift.Tensor", "aten::bitwise_left_shift.Tensor_Scalar",
               "aten::bitwise_left_shift.Scalar_Tensor", "aten::__lshift__.Tensor", "aten::__lshift__.Scalar",
               "prims::shift_left"},
              Elementwise(ShiftLeft));
  AddOperator(registry,
              {"aten::bitwise_right_shift.Tensor", "aten::bitwise_right_shift.Tensor_Scalar",
               "aten::bitwise_right_shift.Scalar_Tensor", "aten::__rshift__.Tensor", "aten::__rshift__.Scalar",
               "prims::shift_right_arithmetic"},
              Elementwise(ShiftRight));
}

}  // namespace tsonnx::symbolics::bitwise
