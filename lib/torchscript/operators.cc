#include "lib/torchscript/operators.h"

#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "lib/aten/schemas.h"
#include "lib/lowering/dispatch.h"
#include "lib/torchscript/walker.h"

namespace tsonnx::torchscript {
namespace {

// prim::tolist has no schema, as its result's type varies.
const lowering::Schema& ToListSchema() {
  static const lowering::Schema kSchema{
      .name = "prim::tolist", .arguments = {{.name = "self"}, {.name = "dim"}, {.name = "element"}}, .returns = 1};
  return kSchema;
}

}  // namespace

const lowering::Schema* SchemaOf(const torch::jit::Node& node, aten::SchemaTable& table) {
  if (node.kind() == c10::prim::tolist) return &ToListSchema();
  const c10::FunctionSchema* schema = node.maybeSchema();
  return schema != nullptr ? &table.Translate(*schema) : nullptr;
}

bool IsSupported(const torch::jit::Node& node, const lowering::Registry& registry) {
  if (Walker::HandlesItself(node)) return true;
  aten::SchemaTable table;
  const lowering::Schema* schema = SchemaOf(node, table);
  return schema != nullptr && lowering::FindSymbolic(registry, *schema) != nullptr;
}

std::vector<std::string> KeysWithoutSchema(const lowering::Registry& registry) {
  std::vector<std::string> missing;
  for (const lowering::Registration& registration : registry.registrations()) {
    for (const std::string& key : registration.keys) {
      const std::pair<std::string, std::string> parts = absl::StrSplit(key, absl::MaxSplits('.', 1));
      const bool any_overload = key.ends_with(lowering::Registry::kAnyOverload);
      const auto overloads = torch::jit::getAllOperatorsFor(c10::Symbol::fromQualString(parts.first));
      const bool exists = key == ToListSchema().name || std::ranges::any_of(overloads, [&](const auto& candidate) {
                            return any_overload || candidate->schema().overload_name() == parts.second;
                          });
      if (!exists) missing.push_back(key);
    }
  }
  return missing;
}

}  // namespace tsonnx::torchscript
