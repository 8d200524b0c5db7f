// Max(a, b), in int16  =>  int16(Max(int32(a), int32(b)))
//
// Runs an operator in a wider dtype where ONNX or ONNX Runtime lacks it for the narrow one.

#include <algorithm>

#include "lib/target/support.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

using enum DType;

// These only compare and move elements, so any dtype that holds the values will do. For the others, integers must stay
// integers, which wrap on the way back as the narrow ones would have.
constexpr std::string_view kSelecting[] = {
    "ArgMax", "ArgMin", "Clip",      "DepthToSpace", "IsInf",        "IsNaN", "Max",   "MaxPool", "Min",  "NonZero",
    "OneHot", "Pad",    "ReduceMax", "ReduceMin",    "SpaceToDepth", "TopK",  "Trilu", "Unique",  "Where"};

// These would hand on the wider dtype, or count on the narrow one.
constexpr std::string_view kRigid[] = {"DequantizeLinear", "Optional", "OptionalGetElement", "SplitToSequence"};

bool Holds(DType wide, DType narrow) {
  if (ir::IsFloating(narrow)) return ir::IsFloating(wide) && ir::ByteSize(wide) > ir::ByteSize(narrow);
  if (ir::IsFloating(wide)) return ir::ByteSize(wide) > ir::ByteSize(narrow);
  return ir::Lowest(wide) <= ir::Lowest(narrow) && ir::Highest(wide) >= ir::Highest(narrow);
}

std::optional<DType> WiderDType(std::string_view op, const target::Support& support, DType narrow) {
  const bool selects = std::ranges::count(kSelecting, op) > 0;
  for (const DType wide : {kUInt8, kInt8, kInt32, kUInt32, kFloat32, kInt64, kFloat64}) {
    const bool exact = Holds(wide, narrow) && (selects || ir::IsFloating(wide) == ir::IsFloating(narrow));
    if (exact && support.runs.contains(wide)) return wide;
  }
  return std::nullopt;
}

// ONNX Runtime scatters these, but does not combine them.
std::optional<DType> DTypeToCombineIn(const ir::Node& node, DType dtype) {
  if (!node.op.starts_with("Scatter") || node.Get<std::string>("reduction", "none") == "none") return std::nullopt;
  if (dtype == kBool) return kInt64;
  return ir::IsHalf(dtype) ? std::optional(kFloat32) : std::nullopt;
}

ir::ValueList EmitAndNarrow(const Site& site, ir::ValueList inputs, ir::Attributes attributes) {
  const ir::ValueList& old = site.node.outputs;
  ir::ValueList outputs = site.builder.EmitMany(site.node.op, std::move(inputs), std::move(attributes), old.size());
  for (size_t i = 0; i < old.size(); ++i) outputs[i] = Cast({&site.builder, outputs[i]}, old[i]->type.dtype).value;
  return outputs;
}

// For the operators whose dtype is an attribute.
Replacement GenerateAsFloat32(const Site& site) {
  constexpr int kConstantOfBFloat16Opset = 20;
  ir::Node wide = site.node;
  if (const auto* value = wide.Find<ir::TensorData>("value"); wide.op == "ConstantOfShape") {
    if (site.opset >= kConstantOfBFloat16Opset) return std::nullopt;
    wide.Set({"value", ir::TensorData::FromDoubles(kFloat32, value->shape(), value->ToDoubles())});
  } else if (wide.op.starts_with("Random")) {
    wide.Set({"dtype", kFloat32});
  } else {
    return std::nullopt;
  }
  return EmitAndNarrow(site, wide.inputs, wide.attributes);
}

}  // namespace

Replacement WidenDType(const Site& site) {
  const ir::Node& node = site.node;
  if (!node.outputs.empty() && node.output()->type.dtype == kBFloat16) {
    if (Replacement generated = GenerateAsFloat32(site)) return generated;
  }
  const std::optional<target::Support> support = site.support();
  const size_t data = target::DataInput(node.op);
  if (!support || !site.has(data) || std::ranges::count(kRigid, node.op) > 0) return std::nullopt;

  const DType narrow = site.input(data).dtype();
  std::optional<DType> wide = DTypeToCombineIn(node, narrow);
  if (!wide && !support->runs.contains(narrow)) wide = WiderDType(node.op, *support, narrow);
  if (!wide) return std::nullopt;

  ir::ValueList inputs = node.inputs;
  for (size_t i = data; i < inputs.size(); ++i) {
    if (site.has(i) && site.input(i).dtype() == narrow) inputs[i] = Cast(site.input(i), *wide).value;
  }
  return EmitAndNarrow(site, std::move(inputs), node.attributes);
}

}  // namespace tsonnx::passes
