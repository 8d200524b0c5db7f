// Refuses what no rule could rewrite for the target opset, and names the opset that has it.

#include <algorithm>
#include <string>

#include "lib/target/support.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

std::string Text(const ir::Node& node, std::string_view name) { return node.Get<std::string>(name, ""); }

bool HasOptionsAsInputs(const ir::Node& node) { return node.inputs.size() > 1; }
bool ShiftsByHalfPixel(const ir::Node& node) {
  return Text(node, "coordinate_transformation_mode") != "output_half_pixel";
}
bool IsSymmetric(const ir::Node& node) {
  return Text(node, "coordinate_transformation_mode") == "half_pixel_symmetric";
}
bool IsPerAxis(const ir::Node& node) { return node.inputs[1]->type.declared_rank() > 0; }
bool HasHalfScale(const ir::Node& node) { return ir::IsHalf(node.inputs[1]->type.dtype); }

bool MixesDTypes(const ir::Node& node) {
  return std::ranges::any_of(node.inputs,
                             [&](const ir::Value* input) { return input->type.dtype != node.output()->type.dtype; });
}

template <bool ir::Type::* kKind>
bool Yields(const ir::Node& node) {
  return std::ranges::any_of(node.outputs, [](const ir::Value* output) { return output->type.*kKind; });
}

// Older opsets count a window that starts in the padding, and runtimes do not.
bool MayDropWindow(const ir::Node& node) {
  if (node.Int("ceil_mode", 0) == 0) return false;
  const auto kernel = node.Get<Ints>("kernel_shape", {});
  const Ints strides = node.Get("strides", Ints(kernel.size(), 1));
  const Ints dilations = node.Get("dilations", Ints(kernel.size(), 1));
  const Ints pads = node.Get("pads", Ints(2 * kernel.size(), 0));
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    if (pads[kernel.size() + axis] + strides[axis] > ((kernel[axis] - 1) * dilations[axis]) + 1) return true;
  }
  return false;
}

struct LateFeature {
  std::string_view op;
  int since;
  std::string_view description;
  bool (*is_used)(const ir::Node&);
};

constexpr std::string_view kDroppedWindow = "with a last window that may start in the padding";
constexpr LateFeature kLateFeatures[] = {
    {"AveragePool", 22, kDroppedWindow, MayDropWindow},
    {"BatchNormalization", 15, "with parameters of another dtype", MixesDTypes},
    {"DequantizeLinear", 19, "with a half scale", HasHalfScale},
    {"DequantizeLinear", 13, "per channel", IsPerAxis},
    {"Dropout", 12, "as a source of random numbers", HasOptionsAsInputs},
    {"If", 16, "with an Optional result", Yields<&ir::Type::optional>},
    {"If", 13, "with a list as a result", Yields<&ir::Type::sequence>},
    {"Loop", 16, "that carries an Optional", Yields<&ir::Type::optional>},
    {"Loop", 13, "that carries a list", Yields<&ir::Type::sequence>},
    {"LpPool", 22, kDroppedWindow, MayDropWindow},
    {"MaxPool", 22, kDroppedWindow, MayDropWindow},
    {"QuantizeLinear", 13, "per channel", IsPerAxis},
    {"Resize", 19, "with half_pixel_symmetric", IsSymmetric},
    {"RoiAlign", 16, "with aligned=True", ShiftsByHalfPixel},
};

void RequireOperator(const Site& site) {
  const std::string& op = site.node.op;
  if (site.opset < target::FirstOpset(op)) RefuseOpset(site.opset, target::FirstOpset(op), op);
  const std::optional<target::Support> support = site.support();
  if (!support) return;
  if (support->runs.empty()) {
    int since = site.opset;
    while (since > target::FirstOpset(op) && target::SupportAt(op, since - 1)->runs.empty()) --since;
    ir::RefuseWithHint(absl::StrCat("ONNX Runtime cannot run ", op, " from opset ", since, " on"),
                       absl::StrCat("export with opset ", since - 1, " or older"));
  }
  if (!site.has(target::DataInput(site.node.op))) return;
  const DType dtype = site.input(target::DataInput(site.node.op)).dtype();
  if (support->valid.contains(dtype)) return;
  if (const auto since = target::FirstOpsetAllowing(op, dtype))
    RefuseOpset(site.opset, *since, absl::StrCat(op, " of ", dtype));
  ir::RefuseWithHint(absl::StrCat("ONNX has no ", op, " of ", dtype), "convert the tensor to float32 first");
}

}  // namespace

void RequireAvailable(const ir::Type& type, int opset) {
  if (type.optional && opset < 15) RefuseOpset(opset, 15, "an Optional, which stands for a value that may be None,");
  if (type.dtype == DType::kBFloat16 && opset < 13) RefuseOpset(opset, 13, "bfloat16");
}

void RequireAvailable(const Site& site) {
  for (const LateFeature& late : kLateFeatures) {
    if (site.opset < late.since && site.node.op == late.op && late.is_used(site.node)) {
      RefuseOpset(site.opset, late.since, absl::StrCat(late.op, " ", late.description));
    }
  }
  for (const ir::Value* output : site.node.outputs) RequireAvailable(output->type, site.opset);
  RequireOperator(site);
}

}  // namespace tsonnx::passes
