// Operators that keep or broadcast their inputs' shapes.

#include <algorithm>
#include <functional>

#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

using Operation = Dim (*)(const Dim&, const Dim&);

Dim FromTruth(Truth truth) { return truth == Truth::kUnknown ? Dim::Unknown() : Dim(Provably(truth) ? 1 : 0); }
bool NonNegative(const Dim& dim) { return Provably(GreaterOrEqual(dim, 0)); }

Dim Plus(const Dim& a, const Dim& b) { return a + b; }
Dim Minus(const Dim& a, const Dim& b) { return a - b; }
Dim Times(const Dim& a, const Dim& b) { return a * b; }
Dim Remainder(const Dim& a, const Dim& b) { return b == 0 ? Dim::Unknown() : Mod(a, b); }

Dim TruncatedQuotient(const Dim& a, const Dim& b) {
  if (b == 0) return Dim::Unknown();
  Dim floor = FloorDiv(a, b);
  if (floor * b == a || (NonNegative(a) && NonNegative(b))) return floor;
  if (!a.known() || !b.known()) return Dim::Unknown();
  return floor.known() < 0 ? floor + 1 : floor;
}

Dim TruncatedRemainder(const Dim& a, const Dim& b) { return a - b * TruncatedQuotient(a, b); }

template <Truth (*kCompare)(const Dim&, const Dim&)>
Dim Holds(const Dim& a, const Dim& b) {
  return FromTruth(kCompare(a, b));
}

const Dim& BroadcastAt(const Dims& elements, size_t index) { return elements[elements.size() == 1 ? 0 : index]; }

// The number of elements in the result, if every input has contents.
std::optional<int64_t> CountContents(const Site& site) {
  const auto has_contents = [](const Value* input) { return input->contents.has_value(); };
  const std::optional<Dims>& shape = site.node().output()->type.shape;
  if (!shape || !std::ranges::all_of(site.node().inputs, has_contents)) return std::nullopt;
  return Product(*shape).known();
}

void CombineContents(Site& site, Operation operation) {
  const std::optional<int64_t> count = CountContents(site);
  if (!count) return;
  Dims result;
  for (int64_t i = 0; i < *count; ++i) {
    Dim element = BroadcastAt(*site.contents(0), i);
    for (size_t input = 1; input < site.node().inputs.size(); ++input) {
      element = operation(element, BroadcastAt(*site.contents(input), i));
    }
    result.push_back(std::move(element));
  }
  site.SetContents(std::move(result));
}

void MapContents(Site& site, const std::function<Dim(const Dim&)>& map) {
  const Dims* elements = site.contents(0);
  if (elements == nullptr) return;
  Dims result(elements->size());
  std::ranges::transform(*elements, result.begin(), map);
  site.SetContents(std::move(result));
}

void BroadcastInputs(Site& site) {
  Dims shape = site.shape(0);
  for (size_t input = 1; input < site.node().inputs.size(); ++input) shape = BroadcastShapes(shape, site.shape(input));
  site.SetShape(std::move(shape));
}

void Unary(Site& site) { site.SetShape(site.shape(0)); }

void Variadic(Site& site) {
  site.RequireSameDType();
  BroadcastInputs(site);
}

template <Operation kOperation>
void Arithmetic(Site& site) {
  Variadic(site);
  if (site.dtype(0) == DType::kInt64) CombineContents(site, kOperation);
}

template <Operation kOperation>
void Comparison(Site& site) {
  Variadic(site);
  site.SetDType(DType::kBool);
  CombineContents(site, kOperation);
}

template <Operation kOperation>
void Logical(Site& site) {
  site.RequireDType(0, DType::kBool);
  Comparison<kOperation>(site);
}

void InferMod(Site& site) { (site.Int("fmod", 0) != 0 ? Arithmetic<TruncatedRemainder> : Arithmetic<Remainder>)(site); }

void InferNeg(Site& site) {
  Unary(site);
  if (site.dtype(0) == DType::kInt64) MapContents(site, std::negate());
}

void InferAbs(Site& site) {
  Unary(site);
  MapContents(site, [](const Dim& x) { return Max(x, -x); });
}

void InferNot(Site& site) {
  site.RequireDType(0, DType::kBool);
  Unary(site);
  MapContents(site, [](const Dim& x) { return 1 - x; });
}

void Predicate(Site& site) {
  Unary(site);
  site.SetDType(DType::kBool);
}

void CastTo(Site& site, DType dtype) {
  Unary(site);
  site.SetDType(dtype);
  MapContents(site, [&](const Dim& x) { return dtype == DType::kBool ? FromTruth(NotEqual(x, 0)) : x; });
}

void InferCast(Site& site) { CastTo(site, FromOnnxCode(site.RequiredInt("to"))); }
void InferCastLike(Site& site) { CastTo(site, site.dtype(1)); }

void InferWhere(Site& site) {
  site.RequireDType(0, DType::kBool);
  site.RequireSameDType({1, 2});
  site.SetDType(site.dtype(1));
  BroadcastInputs(site);
  const std::optional<int64_t> count = CountContents(site);
  if (!count) return;
  Dims result;
  for (int64_t i = 0; i < *count; ++i) {
    const std::optional<int64_t> condition = BroadcastAt(*site.contents(0), i).known();
    result.push_back(condition ? BroadcastAt(*site.contents(*condition != 0 ? 1 : 2), i) : Dim::Unknown());
  }
  site.SetContents(std::move(result));
}

// The other inputs are bounds or slopes, which never enlarge the first.
void Parameterized(Site& site) {
  site.RequireSameDType();
  Unary(site);
}

void InferDropout(Site& site) {
  Unary(site);
  site.SetShape(site.shape(0), 1);
  site.SetDType(DType::kBool, 1);
}

void InferQuantizeLinear(Site& site) {
  Unary(site);
  site.SetDTypeFrom("output_dtype", site.has(2) ? site.dtype(2) : DType::kUInt8);
}

void InferDequantizeLinear(Site& site) {
  site.RequireSameDType({0, 2});
  Unary(site);
  site.SetDTypeFrom("output_dtype", site.dtype(1));
}

void InferDynamicQuantizeLinear(Site& site) {
  Unary(site);
  site.SetDType(DType::kUInt8);
  site.SetShape({}, 1);
  site.SetShape({}, 2);
  site.SetDType(DType::kUInt8, 2);
}

}  // namespace

void AddElementwiseRules(Rules& rules) {
  rules.Add({"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh"}, Unary);
  rules.Add({"BitwiseNot", "Ceil", "Erf", "Exp", "Floor", "Log", "Reciprocal", "Round", "Sign", "Sqrt"}, Unary);
  rules.Add({"Celu", "Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Relu", "Selu", "Shrink",
             "Sigmoid", "Softplus", "Softsign", "ThresholdedRelu"},
            Unary);
  rules.Add({"CumSum", "Hardmax", "LogSoftmax", "LpNormalization", "LRN", "MeanVarianceNormalization",
             "ReverseSequence", "RotaryEmbedding", "Softmax", "Trilu"},
            Unary);
  rules.Add({"Clip", "GroupNormalization", "InstanceNormalization", "PRelu"}, Parameterized);
  rules.Add({"BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mean", "Sum"}, Variadic);
  rules.Add({"IsInf", "IsNaN"}, Predicate);
  rules.Add({"Pow"}, BroadcastInputs);
  rules.Add({"Add"}, Arithmetic<Plus>);
  rules.Add({"Sub"}, Arithmetic<Minus>);
  rules.Add({"Mul"}, Arithmetic<Times>);
  rules.Add({"Div"}, Arithmetic<TruncatedQuotient>);
  rules.Add({"Min"}, Arithmetic<Min>);
  rules.Add({"Max"}, Arithmetic<Max>);
  rules.Add({"Mod"}, InferMod);
  rules.Add({"Neg"}, InferNeg);
  rules.Add({"Abs"}, InferAbs);
  rules.Add({"Equal"}, Comparison<Holds<Equal>>);
  rules.Add({"Less"}, Comparison<Holds<Less>>);
  rules.Add({"LessOrEqual"}, Comparison<Holds<LessOrEqual>>);
  rules.Add({"Greater"}, Comparison<Holds<Greater>>);
  rules.Add({"GreaterOrEqual"}, Comparison<Holds<GreaterOrEqual>>);
  rules.Add({"And"}, Logical<Min>);
  rules.Add({"Or"}, Logical<Max>);
  rules.Add({"Xor"}, Logical<Holds<NotEqual>>);
  rules.Add({"Not"}, InferNot);
  rules.Add({"Cast"}, InferCast);
  rules.Add({"CastLike"}, InferCastLike);
  rules.Add({"Where"}, InferWhere);
  rules.Add({"Dropout"}, InferDropout);
  rules.Add({"QuantizeLinear"}, InferQuantizeLinear);
  rules.Add({"DequantizeLinear"}, InferDequantizeLinear);
  rules.Add({"DynamicQuantizeLinear"}, InferDynamicQuantizeLinear);
}

}  // namespace tsonnx::ir::inference
