#include "lib/target/support.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <array>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "lib/target/onnxruntime.h"

namespace tsonnx::target {
namespace {

using History = std::array<std::optional<Support>, ir::kModernOpset + 1>;  // by opset

// "float" in "seq(tensor(float))".
std::string_view ElementName(std::string_view type) {
  type.remove_prefix(type.rfind('(') + 1);
  return type.substr(0, type.find(')'));
}

DTypeSet ValidDTypes(const onnx::OpSchema& schema) {
  static const auto kByName = [] {
    absl::flat_hash_map<std::string, DTypeSet> by_name;
    for (int i = 0; i <= static_cast<int>(ir::DType::kInt4); ++i) {
      const auto dtype = static_cast<ir::DType>(i);
      by_name[absl::AsciiStrToLower(onnx::TensorProto::DataType_Name(static_cast<int>(ir::OnnxCode(dtype))))] = dtype;
    }
    return by_name;
  }();
  DTypeSet valid;
  const auto& parameters = schema.inputs().empty() ? schema.outputs() : schema.inputs();
  for (const onnx::DataType type : parameters[DataInput(schema.Name())].GetTypes()) {
    if (const auto found = kByName.find(ElementName(*type)); found != kByName.end()) valid = valid | found->second;
  }
  return valid;
}

void Record(const std::string& op, const Kernels& kernels, History& history) {
  const onnx::OpSchema* described = nullptr;
  DTypeSet valid;
  for (int opset = kernels.since; opset <= ir::kModernOpset; ++opset) {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, opset);
    if (schema == nullptr || schema->Deprecated()) continue;
    if (std::exchange(described, schema) != schema) valid = ValidDTypes(*schema);
    history[opset] = Support{.valid = valid, .runs = valid & kernels.dtypes};
  }
}

const History& HistoryOf(std::string_view op) {
  static const History kUnlisted;
  static const auto kHistories = [] {
    absl::flat_hash_map<std::string, History> histories;
    for (const Kernels& kernels : OnnxRuntimeKernels()) {
      for (const std::string_view name : absl::StrSplit(kernels.ops, ' ')) {
        Record(std::string(name), kernels, histories[name]);
      }
    }
    return histories;
  }();
  const auto found = kHistories.find(op);
  return found == kHistories.end() ? kUnlisted : found->second;
}

template <typename Test>
std::optional<int> FirstOpsetWhere(std::string_view op, Test test) {
  const History& history = HistoryOf(op);
  const auto first = std::ranges::find_if(history, [&](const auto& support) { return support && test(*support); });
  return first == history.end() ? std::nullopt : std::optional(static_cast<int>(first - history.begin()));
}

}  // namespace

const Support* SupportAt(std::string_view op, int opset) {
  const std::optional<Support>& support = HistoryOf(op)[std::min(opset, ir::kModernOpset)];
  return support ? &*support : nullptr;
}

std::vector<std::string> AllOperators() {
  std::vector<std::string> names;
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas()) {
    if (schema.domain().empty()) names.push_back(schema.Name());
  }
  std::ranges::sort(names);
  return names;
}

int NewestOpset() { return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second; }

int FirstOpset(std::string_view op) {
  return FirstOpsetWhere(op, [](const Support& /*support*/) { return true; }).value_or(0);
}

std::optional<int> FirstOpsetAllowing(std::string_view op, ir::DType dtype) {
  return FirstOpsetWhere(op, [&](const Support& support) { return support.valid.contains(dtype); });
}

}  // namespace tsonnx::target
