#include "lib/torchscript/outline.h"

#include <absl/strings/strip.h>

namespace tsonnx::torchscript {
namespace {

// With a dot before each name. Nothing if the value is not an attribute of `self`, or a view of one.
std::optional<std::string> AttributePath(const torch::jit::Value& value) {
  const torch::jit::Node& node = *value.node();
  if (node.kind() == c10::prim::Param) return value.type()->is_module() ? std::optional("") : std::nullopt;
  if (node.kind() == c10::aten::slice || node.kind() == c10::aten::select) return AttributePath(*node.input(0));
  const std::optional<std::string> owner =
      node.kind() == c10::prim::GetAttr ? AttributePath(*node.input()) : std::nullopt;
  return owner ? std::optional(absl::StrCat(*owner, ".", node.s(c10::attr::name))) : std::nullopt;
}

void CollectWrites(const torch::jit::Block& block, const std::string& module, std::set<std::string>& written) {
  for (const torch::jit::Node* node : block.nodes()) {
    for (const torch::jit::Block* inner : node->blocks()) CollectWrites(*inner, module, written);
    const bool sets = node->kind() == c10::prim::SetAttr;
    const c10::FunctionSchema* schema = sets ? nullptr : node->maybeSchema();
    const bool writes =
        schema != nullptr && !schema->arguments().empty() && schema->is_mutable({c10::SchemaArgType::input, 0});
    const std::optional<std::string> path = sets || writes ? AttributePath(*node->input(0)) : std::nullopt;
    if (path)
      written.emplace(absl::StripPrefix(absl::StrCat(module, *path, sets ? "." + node->s(c10::attr::name) : ""), "."));
  }
}

}  // namespace

program::Outline OutlineOf(const torch::jit::Module& root) {
  program::Outline outline;
  for (const auto& [path, module] : root.named_modules()) {
    for (const torch::jit::Method& method : module.get_methods()) {
      outline.methods.push_back(absl::StrCat(path, path.empty() ? "" : ".", method.name()));
      if (method.function().isGraphFunction()) CollectWrites(*method.graph()->block(), path, outline.written);
    }
  }
  return outline;
}

}  // namespace tsonnx::torchscript
