// Checks that only ever raise. ONNX cannot raise, so those that cannot be decided become assumptions of the file.

#include "lib/lowering/control/control_flow.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/python_values.h"

namespace tsonnx::symbolics::assertions {
namespace {

using namespace python;

Value Assume(Context& context, const Scalar& condition, std::string_view message) {
  Branch(context, condition, [] { return Values{}; }, [&]() -> Values { Raise(message); });
  return None{};
}

Value Assert(Call& call) {
  const bool has_text = call.has("assert_msg") && call.value("assert_msg").is<std::string>();
  return Assume(call, ToBool(call, call.scalar("self")), has_text ? call.string("assert_msg") : "an assertion fails");
}

Value AssertMetadata(Call& call) {
  const Tensor a = call.tensor("a");
  call.ignore({"stride", "layout"});  // neither changes a value
  RaiseUnless(call.optional_dtype("dtype").value_or(a.dtype()) == a.dtype(), "the tensor has another dtype");
  if (!call.has("size")) return None{};
  return Assume(call, ValuesEqual(call, call.value("size"), a.shape()), "the tensor has another size");
}

Value ConstrainRange(Call& call) {
  const Scalar size = call.scalar("size");
  const Scalar above = call.has("min") ? IsAtMost(call, call.scalar("min"), size) : true;
  const Scalar below = call.has("max") ? IsAtMost(call, size, call.scalar("max")) : true;
  return Assume(call, And(above, below), "a size is outside its range");
}

Value CheckLinearAlgebra(Call& call) {
  call.ignore({"is_matrix"});
  const Tensor failed = Any(Flatten(call.tensor("info")), {0});
  return Assume(call, Not(Scalar::Of(failed)), absl::StrCat(call.string("api_name"), " fails"));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::_assert_async", "aten::_assert_async.msg", "aten::_assert_scalar"}, Assert).OnHeap();
  registry.Add("aten::_assert_tensor_metadata", AssertMetadata).IgnoringElementsOfSelf().TakingComplex();
  registry.Add({"aten::sym_constrain_range", "aten::sym_constrain_range_for_size"}, ConstrainRange);
  registry.Add("aten::_linalg_check_errors", CheckLinearAlgebra);
}

}  // namespace tsonnx::symbolics::assertions
