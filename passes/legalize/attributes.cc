// ArgMax<select_last_index=0>(x), at opset 11  =>  ArgMax(x)
//
// Attributes that an operator gained late.

#include <algorithm>
#include <string>

#include "absl/strings/str_join.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

struct LateAttribute {
  std::string_view op;
  std::string_view name;
  int since;
  std::string_view before;  // the value that means what the operator did until then; for a list, that of each element
};

constexpr LateAttribute kLateAttributes[] = {
    {"ArgMax", "select_last_index", 12, "0"},
    {"ArgMin", "select_last_index", 12, "0"},
    {"AveragePool", "dilations", 19, "1"},
    {"BatchNormalization", "training_mode", 14, "0"},
    {"Cast", "saturate", 19, "1"},
    {"DequantizeLinear", "block_size", 21, "0"},
    {"DequantizeLinear", "output_dtype", 23, "0"},
    {"GatherND", "batch_dims", 12, "0"},
    {"GRU", "layout", 14, "0"},
    {"LpPool", "ceil_mode", 18, "0"},
    {"LpPool", "dilations", 18, "1"},
    {"LSTM", "layout", 14, "0"},
    {"QuantizeLinear", "block_size", 21, "0"},
    {"QuantizeLinear", "output_dtype", 21, "0"},
    {"QuantizeLinear", "precision", 23, "0"},
    {"QuantizeLinear", "saturate", 19, "1"},
    {"Reshape", "allowzero", 14, "0"},
    {"Resize", "antialias", 18, "0"},
    {"Resize", "axes", 18, ""},
    {"Resize", "keep_aspect_ratio_policy", 18, "stretch"},
    {"RNN", "layout", 14, "0"},
    {"RoiAlign", "coordinate_transformation_mode", 16, "output_half_pixel"},
    {"ScatterElements", "reduction", 16, "none"},
    {"ScatterND", "reduction", 16, "none"},
};

std::vector<std::string> ValuesOf(const ir::Node& node, std::string_view name) {
  if (const auto* text = node.Find<std::string>(name)) return {*text};
  if (const auto* number = node.Find<int64_t>(name)) return {std::to_string(*number)};
  std::vector<std::string> values;
  for (const int64_t number : node.Get<Ints>(name, {})) values.push_back(std::to_string(number));
  return values;
}

}  // namespace

void DropLateAttributes(const Site& site) {
  for (const LateAttribute& late : kLateAttributes) {
    if (site.opset >= late.since || site.node.op != late.op) continue;
    const std::vector<std::string> values = ValuesOf(site.node, late.name);
    if (std::ranges::count(values, late.before) != std::ssize(values)) {
      RefuseOpset(site.opset, late.since, absl::StrCat(late.op, " with ", late.name, "=", absl::StrJoin(values, ",")));
    }
    site.node.Erase(late.name);
  }
}

}  // namespace tsonnx::passes
