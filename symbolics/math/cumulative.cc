// Running totals, and differences and integrals along an axis.

#include <string_view>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/lanes.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::cumulative {
namespace {

Tensor Running(const Tensor& x, int64_t axis, const BinaryFunction& combine) {
  const auto step = [&](const Tensors& earlier, const Tensors& later) {
    return Tensors{combine(earlier.front(), later.front())};
  };
  return PrefixScan({x}, axis, step).front();
}

// PyTorch accumulates in float64. That shows in a long lane of fractions, such as the phase of a signal.
Value CumulativeSum(Call& call) {
  constexpr int64_t kShortLane = 1024;
  const Lanes lanes(call);
  const Tensor x = ToAccumulate(call, lanes.tensor());
  const bool may_drift =
      IsFloating(x.dtype()) && lanes.tensor().dtype() != kBool && Possibly(Greater(lanes.length(), kShortLane));
  return lanes.Mapped(Cast(CumSum(may_drift ? Cast(x, kFloat64) : Widened(x), lanes.axis()), x.dtype()));
}

Value CumulativeProduct(Call& call) {
  const Lanes lanes(call);
  const Tensor x = ToAccumulate(call, lanes.tensor());
  const auto multiply = [](const Tensor& a, const Tensor& b) { return a * b; };
  if (!IsFloating(x.dtype())) return lanes.Mapped(Running(x, lanes.axis(), multiply));
  // PyTorch accumulates in float64 too. Yet a stretch after a zero can overflow here, where its product stays zero.
  const Tensor product = Running(Cast(x, kFloat64), lanes.axis(), multiply);
  const Tensor finite_so_far = Eq(CumSum(x * 0, lanes.axis()), 0);
  return lanes.Mapped(Where(IsNaN(product) & finite_so_far, 0, Cast(product, x.dtype())));
}

// The last of equals wins, and a NaN beats any number.
Symbolic CumulativeExtremum(std::string_view at_least_as_extreme) {
  return [at_least_as_extreme](Call& call) {
    const Lanes lanes(call);
    const Tensor& self = lanes.tensor();
    const Tensor x = self.dtype() == kBool ? Cast(self, kInt32) : self;
    const Tensor positions = Expand(IotaAlong(call, lanes.length(), lanes.axis(), x.rank()), x.shape());
    const Tensors best = PrefixScan({x, positions}, lanes.axis(), [&](const Tensors& earlier, const Tensors& later) {
      Tensor wins = Binary(at_least_as_extreme, later[0], earlier[0]);
      if (IsFloating(x.dtype())) wins = wins | IsNaN(later[0]);
      return Tensors{Where(wins, later[0], earlier[0]), Where(wins, later[1], earlier[1])};
    });
    return Tuple{{lanes.Mapped(Cast(best[0], self.dtype())), lanes.Mapped(best[1])}};
  };
}

Value LogCumulativeSumExp(Call& call) {
  const Lanes lanes(call);
  return lanes.Mapped(Cast(Running(Widened(lanes.tensor()), lanes.axis(), LogAddExp), lanes.tensor().dtype()));
}

Tensor Steps(const Tensor& x, int64_t axis) {
  return Binary(x.dtype() == kBool ? "Xor" : "Sub", Slice(x, axis, 1), Slice(x, axis, 0, -1));
}

Value Diff(Call& call) {
  Tensor x = call.tensor("self");
  RaiseUnless(x.rank() > 0, "diff expects at least one dimension");
  const int64_t axis = call.axis("dim", x);
  const int64_t order = call.integer("n");
  RaiseUnless(order >= 0, "order must be non-negative, but got ", order);
  Tensors pieces = {x};
  if (call.has("prepend")) pieces.insert(pieces.begin(), call.tensor("prepend"));
  if (call.has("append")) pieces.push_back(call.tensor("append"));
  if (order == 0) return x;  // not even promoted
  const DType dtype = ResultType(call, Values(pieces.begin(), pieces.end()));
  for (Tensor& piece : pieces) piece = Cast(piece, dtype).stored();
  x = Concat(pieces, axis);
  for (int64_t i = 0; i < order; ++i) x = Steps(x, axis);
  return IsComplex(dtype) ? Tensor::Complex(x) : x;
}

// A 1-d tensor of coordinates lies along the axis; any other lines up with the last axes of a tensor of this rank.
Tensor LinedUp(const Tensor& coordinates, int64_t axis, int64_t rank) {
  if (coordinates.rank() != 1) return ToRank(coordinates, rank);
  return ToRank(Unsqueeze(coordinates, AxisRange(1, rank - axis)), rank);
}

struct Trapezoids {
  Tensor areas;
  int64_t axis;
};

// Integers wrap around until they are halved, as in PyTorch.
Trapezoids ReadTrapezoids(Call& call) {
  const Tensor y = call.tensor("y");
  const int64_t axis = call.axis("dim", y);
  const Tensor sides = Slice(y, axis, 0, -1) + Slice(y, axis, 1);
  if (!call.has("x")) return {.areas = ToFloat(sides) * call.scalar("dx") / 2, .axis = axis};
  const Tensor widths = Steps(LinedUp(call.tensor("x"), axis, y.rank()), axis);
  const DType dtype = PromoteTypes(sides.dtype(), widths.dtype());
  return {.areas = ToFloat(Cast(sides, dtype) * Cast(widths, dtype)) / 2, .axis = axis};
}

Value Trapezoid(Call& call) {
  if (const Tensor y = call.tensor("y"); !call.has("x") && IsInteger(y.dtype())) {
    const int64_t axis = call.axis("dim", y);
    const auto total = [&](const Tensor& terms) { return ToFloat(Sum(Cast(terms, kInt64), {axis})); };
    return (total(y) - total(Slice(y, axis, 0, 1) + Slice(y, axis, -1)) / 2) * call.scalar("dx");
  }
  const auto [areas, axis] = ReadTrapezoids(call);
  return Sum(areas, {axis});
}

Value CumulativeTrapezoid(Call& call) {
  const auto [areas, axis] = ReadTrapezoids(call);
  return CumSum(areas, axis);
}

// `widths` are the distances between neighbours: 0-d if they are all the same. Inside, and at the edges for order 2,
// this is the slope of the parabola through three neighbours.
Tensor Derivative(const Tensor& f, int64_t axis, const Tensor& widths, int64_t edge_order) {
  const auto first = [&](const Tensor& x) { return x.rank() == 0 ? x : Slice(x, axis, 0, 1); };
  const auto last = [&](const Tensor& x) { return x.rank() == 0 ? x : Slice(x, axis, -1); };
  const bool even = widths.rank() == 0;
  const Tensor left_width = even ? widths : Slice(widths, axis, 0, -1);
  const Tensor right_width = even ? widths : Slice(widths, axis, 1);
  const Tensor span = left_width + right_width;
  const Tensor slopes = Steps(f, axis) / widths;
  const Tensor inner = even ? (Slice(f, axis, 2) - Slice(f, axis, 0, -2)) / span
                            : (Slice(slopes, axis, 0, -1) * right_width + Slice(slopes, axis, 1) * left_width) / span;
  if (edge_order == 1) return Concat({first(slopes), inner, last(slopes)}, axis);
  // A parabola's slope between two points is the mean of its slopes at them.
  return Concat({first(slopes) * 2 - first(inner), inner, last(slopes) * 2 - last(inner)}, axis);
}

// How far each integer is from the first along the axis, in float64.
Tensor FromFirst(const Tensor& integers, int64_t axis) {
  const Tensor wide = Cast(integers, kInt64);
  return Cast(AssumeShape(wide - Slice(wide, axis, 0, 1), wide.shape()), kFloat64);
}

Value Gradient(Call& call) {
  const Tensor self = call.tensor("self");
  if (IsInteger(self.dtype()) && ByteSize(self.dtype()) < ByteSize(kInt32)) {
    RefuseWithHint(absl::StrCat("PyTorch lets differences of ", self.dtype(), " wrap around"),
                   "convert the input to a float dtype");
  }
  const Ints axes = call.has("dim") ? call.axes("dim", self) : AxisRange(0, self.rank());
  const int64_t edge_order = call.integer("edge_order");
  RaiseUnless(edge_order == 1 || edge_order == 2, "gradient only supports edge_order=1 and edge_order=2");
  const Value given = call.has("spacing") ? call.value("spacing") : Value(1);
  const Values spacings = given.is<List>() ? given.as<List>().items : Values(axes.size(), given);
  RaiseUnless(spacings.size() == axes.size(), "gradient expects one spacing for each axis");
  Tensors gradients;
  for (size_t i = 0; i < axes.size(); ++i) {
    DType dtype = ResultType(call, Values{self, spacings[i]});
    if (!IsFloating(dtype)) dtype = DefaultDType(call);
    // PyTorch subtracts integers before it converts them, so large ones that lie close together keep their steps.
    const Tensor f = IsInteger(self.dtype()) ? FromFirst(self, axes[i]) : Cast(self, dtype);
    const Tensor* coordinates = spacings[i].get_if<Tensor>();
    const Tensor widths = coordinates != nullptr
                              ? Cast(LinedUp(Steps(*coordinates, 0), axes[i], self.rank()), f.dtype())
                              : spacings[i].as<Scalar>().ToTensor(call, f.dtype());
    gradients.push_back(Cast(Derivative(f, axes[i], widths, edge_order), dtype));
  }
  return gradients;
}

// The product before an element, times s[i] = gradient[i] + x[i + 1] * s[i + 1]. Nothing is divided, so x may hold
// zeros. After one, s may overflow float32 although the result is 0.
Value GradientOfProducts(Call& call) {
  const Tensor x = call.tensor("input");
  const Tensor products = Cast(call.tensor("output"), kFloat64);
  const Tensor gradient = call.tensor("grad");
  const int64_t axis = call.axis("dim", x);
  if (x.rank() == 0) return gradient;
  const auto delayed = [&](const Tensor& lanes) {
    return Narrow(PadAxis(lanes, axis, 1, 0, 1), axis, 0, x.size(axis));
  };
  const auto reversed = [&](const Tensor& lanes) { return Flip(Cast(lanes, kFloat64), {axis}); };
  const Tensors sums =
      PrefixScan({reversed(gradient), delayed(reversed(x))}, axis, [](const Tensors& earlier, const Tensors& later) {
        return Tensors{later[0] + (later[1] * earlier[0]), later[1] * earlier[1]};
      });
  return Cast(delayed(products) * reversed(sums[0]), gradient.dtype());
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::cumprod_backward", GradientOfProducts);
  registry.Add("aten::cumsum", CumulativeSum).LinearIn();
  registry.Add("aten::cumprod", CumulativeProduct);
  registry.Add("aten::cummax", CumulativeExtremum("GreaterOrEqual"));
  registry.Add("aten::cummin", CumulativeExtremum("LessOrEqual"));
  registry.Add({"aten::logcumsumexp", "aten::_logcumsumexp"}, LogCumulativeSumExp);

  registry.Add("aten::diff", Diff).TakingComplex();
  registry.Add({"aten::trapezoid.x", "aten::trapezoid.dx", "aten::trapz.x", "aten::trapz.dx"}, Trapezoid)
      .LinearIn({"y"});
  registry.Add({"aten::cumulative_trapezoid.x", "aten::cumulative_trapezoid.dx"}, CumulativeTrapezoid).LinearIn({"y"});
  registry
      .Add({"aten::gradient.scalarint", "aten::gradient.scalararray", "aten::gradient.array",
            "aten::gradient.scalarrayint", "aten::gradient.scalarrayarray", "aten::gradient.tensorarrayint",
            "aten::gradient.tensorarray"},
           Gradient)
      .LinearIn();
}

}  // namespace tsonnx::symbolics::cumulative
