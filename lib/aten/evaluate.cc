#include "lib/aten/evaluate.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "lib/aten/aten_bridge.h"
#include "lib/aten/quiet_aten.h"

namespace tsonnx::aten {
namespace {

using at::Tensor;
using ir::Ints;
using Tensors = std::vector<Tensor>;

// Leaves the node to the runtime: ONNX does not define the result, or ATen would give another.
void DeclineUnless(bool condition) { ir::Require(condition, "left to the runtime"); }

bool All(const Tensor& conditions) { return conditions.all().item<bool>(); }

// A node as a kernel sees it.
class Operands {
 public:
  explicit Operands(const ir::Node& node) : node_(node) {}

  const ir::Node& node() const { return node_; }
  bool has(size_t index) const { return node_.input(index) != nullptr; }
  Tensor operator[](size_t index) const { return ToAten(data(index)); }
  Ints ints(size_t index) const { return has(index) ? data(index).ToInts() : Ints{}; }
  int64_t integer(size_t index, int64_t fallback) const { return has(index) ? data(index).IntAt(0) : fallback; }
  int64_t axis(int64_t fallback) const { return ir::NormalizeAxis(node_.Int("axis", fallback), rank()); }
  int64_t rank() const { return std::ssize(data(0).shape()); }
  bool flag(std::string_view name, bool fallback = false) const { return node_.Int(name, fallback ? 1 : 0) != 0; }

  Tensors all() const {
    Tensors tensors;
    for (size_t i = 0; i < node_.inputs.size(); ++i) tensors.push_back((*this)[i]);
    return tensors;
  }

 private:
  const ir::TensorData& data(size_t index) const {
    DeclineUnless(has(index));
    return node_.inputs[index]->constant.value();
  }

  const ir::Node& node_;
};

using Kernel = std::function<Tensor(const Operands&)>;

// Elementwise

Kernel Unary(Tensor (*function)(const Tensor&)) {
  return [function](const Operands& in) { return function(in[0]); };
}

Kernel Floating(Tensor (*function)(const Tensor&)) {
  return [function](const Operands& in) {
    DeclineUnless(in[0].is_floating_point());
    return function(in[0]);
  };
}

// Of one operand or more, from the left.
Kernel Chain(Tensor (*function)(const Tensor&, const Tensor&)) {
  return [function](const Operands& in) {
    Tensor result = in[0];
    for (size_t i = 1; in.has(i); ++i) result = function(result, in[i]);
    return result;
  };
}

Tensor Add(const Tensor& a, const Tensor& b) { return a + b; }
Tensor Subtract(const Tensor& a, const Tensor& b) { return a - b; }

// The lowest integer over -1 traps in hardware, as does division by zero.
void CheckIntegerDivision(const Tensor& a, const Tensor& b) {
  const auto lowest = static_cast<int64_t>(ir::Lowest(ir::FromTorchCode(static_cast<int64_t>(a.scalar_type()))));
  DeclineUnless(All(b != 0) && (!a.is_signed() || All((a != lowest) | (b != -1))));
}

Tensor Divide(const Tensor& a, const Tensor& b) {
  if (a.is_floating_point()) return a / b;
  CheckIntegerDivision(a, b);
  return at::div(a, b, "trunc");
}

Tensor Mod(const Operands& in) {
  if (!in[0].is_floating_point()) CheckIntegerDivision(in[0], in[1]);
  return in.flag("fmod") ? at::fmod(in[0], in[1]) : at::remainder(in[0], in[1]);
}

Tensor Pow(const Operands& in) {
  if (in[0].is_floating_point()) return at::pow(in[0].to(at::kDouble), in[1].to(at::kDouble)).to(in[0].scalar_type());
  DeclineUnless(!in[1].is_floating_point() && All(in[1] >= 0));
  return at::pow(in[0].to(at::kLong), in[1].to(at::kLong)).to(in[0].scalar_type());
}

// ATen gives 0 for NaN, and ONNX does not say.
Tensor Sign(const Tensor& x) {
  DeclineUnless(All(~x.isnan()));
  return x.sign();
}

Tensor IsInf(const Operands& in) {
  Tensor found = at::zeros_like(in[0], at::kBool);
  if (in.flag("detect_positive", true)) found |= in[0].isposinf();
  if (in.flag("detect_negative", true)) found |= in[0].isneginf();
  return found;
}

Tensor Clip(const Operands& in) {
  const Tensor raised = in.has(1) ? at::maximum(in[0], in[1]) : in[0];
  return in.has(2) ? at::minimum(raised, in[2]) : raised;
}

Tensor Cast(const Operands& in) { return in[0].to(ToAten(ir::FromOnnxCode(in.node().Int("to", 0)))); }

Tensor QuantizeLinear(const Operands& in) {
  DeclineUnless(in.node().Int("block_size", 0) == 0 && in[0].scalar_type() == at::kFloat && All(in[0].isfinite()));
  Ints along_axis(in.rank(), 1);
  if (in[1].numel() > 1) along_axis.at(in.axis(1)) = -1;
  const ir::DType dtype = in.node().output()->type.dtype;
  Tensor levels = (in[0] / in[1].reshape(along_axis)).round().to(at::kDouble);
  if (in.has(2)) levels = levels + in[2].reshape(along_axis);
  return levels.clamp(ir::Lowest(dtype), ir::Highest(dtype)).to(ToAten(dtype));
}

// Shapes

Tensor Reshape(const Operands& in) {
  Ints shape = in.ints(1);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !in.flag("allowzero")) shape[axis] = in[0].size(axis);
  }
  return in[0].reshape(shape);
}

Tensor Flatten(const Operands& in) {
  const Tensor x = in[0];
  const int64_t axis = in.node().Int("axis", 1);
  const int64_t split = axis < 0 ? axis + x.dim() : axis;
  return x.reshape({c10::multiply_integers(x.sizes().slice(0, split)), c10::multiply_integers(x.sizes().slice(split))});
}

Tensor Squeeze(const Operands& in) {
  if (!in.has(1)) return in[0].squeeze();
  const Tensor squeezed = in[0].squeeze(in.ints(1));
  DeclineUnless(!in.ints(1).empty() && squeezed.dim() + std::ssize(in.ints(1)) == in.rank());
  return squeezed;
}

Tensor Unsqueeze(const Operands& in) {
  Ints axes = in.ints(1);
  for (int64_t& axis : axes) axis = ir::NormalizeAxis(axis, in.rank() + std::ssize(axes));
  std::ranges::sort(axes);
  Tensor result = in[0];
  for (const int64_t axis : axes) result = result.unsqueeze(axis);
  return result;
}

Tensor Transpose(const Operands& in) {
  Ints reversed;
  for (int64_t axis = in.rank(); axis-- > 0;) reversed.push_back(axis);
  return in[0].permute(in.node().Get("perm", reversed));
}

Tensor Expand(const Operands& in) { return in[0].expand(at::infer_size(in[0].sizes(), in.ints(1))); }

Tensor ConstantOfShape(const Operands& in) {
  const auto* value = in.node().Find<ir::TensorData>("value");
  return (value == nullptr ? at::zeros({}, at::kFloat) : ToAten(*value).reshape({})).expand(in.ints(0));
}

Tensor Range(const Operands& in) {
  if (!in[0].is_floating_point()) {
    const int64_t start = in.integer(0, 0);
    const int64_t delta = in.integer(2, 0);
    const int64_t limit = delta > 0 ? std::max(start, in.integer(1, 0)) : std::min(start, in.integer(1, 0));
    return at::arange(start, limit, delta, in[0].options());
  }
  // In double, so that the count does not hang on a rounding that runtimes do differently.
  const auto start = in[0].item<double>();
  const auto delta = in[2].item<double>();
  const double count = std::ceil((in[1].item<double>() - start) / delta);
  DeclineUnless(std::isfinite(count));
  return (at::arange(std::max(count, 0.0), at::kDouble) * delta + start).to(in[0].scalar_type());
}

Tensor SliceAxis(const Tensor& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  const int64_t size = x.size(axis);
  if (size == 0) return x;
  if (step > 0) return x.slice(axis, start, end, std::min(step, size));
  const int64_t first = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - 1);
  const int64_t before_last = std::clamp<int64_t>(end < 0 ? end + size : end, -1, size - 1);
  return x.slice(axis, before_last + 1, first + 1).flip(axis).slice(axis, 0, size, -std::max(step, -size));
}

Tensor Slice(const Operands& in) {
  const Ints starts = in.ints(1);
  Tensor result = in[0];
  for (int64_t i = 0; i < std::ssize(starts); ++i) {
    result = SliceAxis(result, in.has(3) ? in.ints(3).at(i) : i, starts[i], in.ints(2).at(i),
                       in.has(4) ? in.ints(4).at(i) : 1);
  }
  return result;
}

Tensors Split(const Operands& in) {
  if (in.has(1)) return in[0].split_with_sizes(in.ints(1), in.axis(0));
  return in[0].chunk(std::ssize(in.node().outputs), in.axis(0));
}

Tensor Pad(const Operands& in) {
  DeclineUnless(in.node().Get<std::string>("mode", "constant") == "constant");
  const Ints pads = in.ints(1);
  const int64_t count = std::ssize(pads) / 2;
  Ints from_last_axis(2 * in.rank());
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = ir::NormalizeAxis(in.has(3) ? in.ints(3).at(i) : i, in.rank());
    from_last_axis[2 * (in.rank() - 1 - axis)] = pads[i];
    from_last_axis[2 * (in.rank() - 1 - axis) + 1] = pads[count + i];
  }
  return at::constant_pad_nd(in[0], from_last_axis, in.has(2) ? in[2].item() : at::Scalar(0));
}

Tensor Trilu(const Operands& in) {
  return in.flag("upper", true) ? in[0].triu(in.integer(1, 0)) : in[0].tril(in.integer(1, 0));
}

// Indexing

Tensor FromTheStart(const Tensor& indices, int64_t size) {
  const Tensor wide = indices.to(at::kLong);
  DeclineUnless(All((wide >= -size) & (wide < size)));
  return at::where(wide < 0, wide + size, wide);
}

Tensor Gather(const Operands& in) {
  const int64_t axis = in.axis(0);
  const Tensor indices = FromTheStart(in[1], in[0].size(axis));
  Ints shape = in[0].sizes().vec();
  shape.insert(shape.erase(shape.begin() + axis), indices.sizes().begin(), indices.sizes().end());
  return in[0].index_select(axis, indices.flatten()).reshape(shape);
}

Tensor GatherElements(const Operands& in) {
  return in[0].gather(in.axis(0), FromTheStart(in[1], in[0].size(in.axis(0))));
}

// The rows that ND indices pick from the data, once the axes that they cover are flattened into one.
struct PickedRows {
  explicit PickedRows(const Operands& in) {
    const Tensor indices = in[1];
    const int64_t depth = indices.size(-1);
    DeclineUnless(depth > 0);
    rows = in[0].flatten(0, depth - 1);
    positions = at::zeros(indices.sizes().slice(0, indices.dim() - 1), at::kLong);
    for (int64_t axis = 0; axis < depth; ++axis) {
      positions = positions * in[0].size(axis) + FromTheStart(indices.select(-1, axis), in[0].size(axis));
    }
  }

  Tensor rows;
  Tensor positions;
};

Tensor GatherND(const Operands& in) {
  DeclineUnless(!in.flag("batch_dims"));
  const PickedRows picked(in);
  Ints shape = picked.positions.sizes().vec();
  shape.insert(shape.end(), picked.rows.sizes().begin() + 1, picked.rows.sizes().end());
  return picked.rows.index_select(0, picked.positions.flatten()).reshape(shape);
}

Tensor ScatterND(const Operands& in) {
  const PickedRows picked(in);
  const Tensor positions = picked.positions.flatten();
  DeclineUnless(in.node().Get<std::string>("reduction", "none") == "none" &&
                std::get<0>(at::_unique(positions)).numel() == positions.numel());
  Ints shape = picked.rows.sizes().vec();
  shape.front() = positions.numel();
  return picked.rows.index_copy(0, positions, in[2].reshape(shape)).reshape(in[0].sizes());
}

// Reductions

Kernel Reduction(Tensor (*along)(const Tensor&, int64_t)) {
  return [along](const Operands& in) {
    Ints axes = in.ints(1);
    DeclineUnless(in.rank() > 0 && !in.flag("noop_with_empty_axes"));
    if (axes.empty()) {
      for (int64_t axis = 0; axis < in.rank(); ++axis) axes.push_back(axis);
    }
    Tensor result = in[0].is_floating_point() ? in[0].to(at::kDouble) : in[0];
    for (const int64_t axis : axes) result = along(result, axis);
    return (in.flag("keepdims", true) ? result : result.squeeze(axes)).to(in[0].scalar_type());
  };
}

Tensor CumSum(const Operands& in) {
  DeclineUnless(!in.flag("exclusive") && !in.flag("reverse"));
  return in[0].cumsum(in.integer(1, 0), in[0].scalar_type());
}

const absl::flat_hash_map<std::string_view, Kernel>& Kernels() {
  static const absl::flat_hash_map<std::string_view, Kernel> kKernels = {
      {"Abs", Unary(at::abs)},
      {"Acos", Floating(at::acos)},
      {"Add", Chain(Add)},
      {"And", Chain(at::logical_and)},
      {"Asin", Floating(at::asin)},
      {"Atan", Floating(at::atan)},
      {"BitwiseAnd", Chain(at::bitwise_and)},
      {"BitwiseNot", Unary(at::bitwise_not)},
      {"BitwiseOr", Chain(at::bitwise_or)},
      {"BitwiseXor", Chain(at::bitwise_xor)},
      {"Cast", Cast},
      {"Ceil", Floating(at::ceil)},
      {"Clip", Clip},
      {"Concat", [](const Operands& in) { return at::cat(in.all(), in.axis(0)); }},
      {"ConstantOfShape", ConstantOfShape},
      {"Cos", Floating(at::cos)},
      {"Cosh", Floating(at::cosh)},
      {"CumSum", CumSum},
      {"Div", Chain(Divide)},
      {"Equal", Chain(at::eq)},
      {"Erf", Floating(at::erf)},
      {"Exp", Floating(at::exp)},
      {"Expand", Expand},
      {"Flatten", Flatten},
      {"Floor", Floating(at::floor)},
      {"Gather", Gather},
      {"GatherElements", GatherElements},
      {"GatherND", GatherND},
      {"Greater", Chain(at::gt)},
      {"GreaterOrEqual", Chain(at::ge)},
      {"Identity", [](const Operands& in) { return in[0]; }},
      {"IsInf", IsInf},
      {"IsNaN", Floating(at::isnan)},
      {"Less", Chain(at::lt)},
      {"LessOrEqual", Chain(at::le)},
      {"Log", Floating(at::log)},
      {"MatMul", Chain(at::matmul)},
      {"Max", Chain(at::maximum)},
      {"Min", Chain(at::minimum)},
      {"Mod", Mod},
      {"Mul", Chain(at::mul)},
      {"Neg", Unary(at::neg)},
      {"Not", Unary(at::logical_not)},
      {"Or", Chain(at::logical_or)},
      {"Pad", Pad},
      {"Pow", Pow},
      {"QuantizeLinear", QuantizeLinear},
      {"Range", Range},
      {"Reciprocal", Floating(at::reciprocal)},
      {"ReduceL2", Reduction([](const Tensor& x, int64_t axis) { return at::norm(x, 2, {axis}, true); })},
      {"ReduceMax", Reduction([](const Tensor& x, int64_t axis) { return x.amax(axis, true); })},
      {"ReduceMean", Reduction([](const Tensor& x, int64_t axis) { return x.mean(axis, true); })},
      {"ReduceMin", Reduction([](const Tensor& x, int64_t axis) { return x.amin(axis, true); })},
      {"ReduceProd", Reduction([](const Tensor& x, int64_t axis) { return x.prod(axis, true); })},
      {"ReduceSum", Reduction([](const Tensor& x, int64_t axis) { return x.sum(axis, true); })},
      {"Relu", Unary(at::relu)},
      {"Reshape", Reshape},
      {"Round", Floating(at::round)},
      {"ScatterND", ScatterND},
      {"Sigmoid", Floating(at::sigmoid)},
      {"Sign", Unary(Sign)},
      {"Sin", Floating(at::sin)},
      {"Sinh", Floating(at::sinh)},
      {"Slice", Slice},
      {"Softmax", [](const Operands& in) { return in[0].softmax(in.axis(-1)); }},
      {"Sqrt", Floating(at::sqrt)},
      {"Squeeze", Squeeze},
      {"Sub", Chain(Subtract)},
      {"Tan", Floating(at::tan)},
      {"Tanh", Floating(at::tanh)},
      {"Tile", [](const Operands& in) { return in[0].repeat(in.ints(1)); }},
      {"Transpose", Transpose},
      {"Trilu", Trilu},
      {"Unsqueeze", Unsqueeze},
      {"Where", [](const Operands& in) { return at::where(in[0], in[1], in[2]); }},
      {"Xor", Chain(at::logical_xor)},
  };
  return kKernels;
}

Tensors Run(const ir::Node& node) {
  if (node.op == "Split") return Split(Operands(node));
  const auto kernel = Kernels().find(node.op);
  if (kernel == Kernels().end()) return {};
  return {kernel->second(Operands(node))};
}

}  // namespace

std::optional<std::vector<ir::TensorData>> Evaluate(const ir::Node& node) {
  const QuietAten quiet;
  try {
    std::vector<ir::TensorData> results;
    for (const Tensor& tensor : Run(node)) results.push_back(FromAten(tensor));
    const auto is_declared = [](const ir::TensorData& data, const ir::Value* output) {
      return data.dtype() == output->type.dtype;
    };
    if (!std::ranges::equal(results, node.outputs, is_declared)) return std::nullopt;
    return results;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace tsonnx::aten
