#include "lib/pt2/trees.h"

#include <algorithm>
#include <span>

#include "lib/program/names.h"

namespace tsonnx::pt2 {
namespace {

// A dict has its keys as its context, a named tuple its type, and a dataclass a list that begins with its fields.
Json KeysOf(const Json& spec, const Json& fields) {
  if (!spec.at("context").is_string())
    return spec.at("context").is_object() ? spec.at("context").value("dict_context", Json()) : Json();
  const std::string context = spec.at("context");
  if (fields.contains(context)) return fields.at(context).at("field_names");
  const Json keys = Json::accept(context) ? ParseJson(context) : Json();
  return keys.is_array() && !keys.empty() && keys.front().is_array() ? keys.front() : keys;
}

Tree ReadNode(const Json& spec, const Json& fields, size_t& leaves, int depth) {
  ir::Require(depth <= kMaxNesting, "the inputs or outputs are nested more than ", kMaxNesting, " deep");
  if (spec.at("type").is_null()) return {.leaf = leaves++};
  Tree tree;
  const Json keys = KeysOf(spec, fields);
  const Json& children = spec.at("children_spec");
  for (const Json& child : children) {
    const size_t i = tree.children.size();
    const Json key = keys.is_array() && keys.size() == children.size() ? keys.at(i) : Json(i);
    tree.steps.push_back(
        {key.is_string() ? key.get<std::string>() : "", key.is_number_integer() ? key.dump() : absl::StrCat(i)});
    tree.children.push_back(ReadNode(child, fields, leaves, depth + 1));
  }
  return tree;
}

void AddNames(const Tree& tree, const std::string& name, std::vector<std::string>& names) {
  if (tree.leaf) names.push_back(name);
  for (size_t i = 0; i < tree.children.size(); ++i)
    AddNames(tree.children[i], program::ItemName(name, tree.steps[i]), names);
}

std::optional<size_t> Follow(const Tree& tree, std::span<const Expression* const> path) {
  if (path.empty()) return tree.leaf;
  const Expression& key = *path.front();
  const auto step = std::ranges::find_if(tree.steps, [&](const lowering::PathStep& candidate) {
    return key.kind == Expression::Kind::kText ? candidate.key == key.text
                                               : candidate.position == absl::StrCat(key.integer);
  });
  return step != tree.steps.end() ? Follow(tree.children[step - tree.steps.begin()], path.subspan(1)) : std::nullopt;
}

}  // namespace

Tree ReadTree(const std::string& spec, const Json& fields) {
  size_t leaves = 0;
  return ReadNode(ParseJson(spec).at(1), fields, leaves, 0);
}

Tree NameArguments(const Tree& call, const std::vector<std::string>& names) {
  Tree all = call.children.at(0);
  for (size_t i = 0; i < all.steps.size(); ++i)
    all.steps[i].key = i < names.size() ? names[i] : absl::StrCat("args_", i);
  std::ranges::copy(call.children.at(1).children, std::back_inserter(all.children));
  std::ranges::copy(call.children.at(1).steps, std::back_inserter(all.steps));
  return all;
}

std::vector<std::string> LeafNames(const Tree& tree, const std::string& root) {
  std::vector<std::string> names;
  AddNames(tree, root, names);
  return names;
}

std::optional<size_t> FindLeaf(const Tree& arguments, const Expression& source) {
  std::vector<const Expression*> path;
  const Expression* root = &source;
  for (; root->kind == Expression::Kind::kItem; root = &root->operands.front())
    path.insert(path.begin(), &root->operands.back());
  if (root->text != "L" || path.empty()) return std::nullopt;
  if (const std::optional<size_t> leaf = Follow(arguments, path); leaf || path.size() < 2) return leaf;
  // Otherwise the first name is that of *args or **kwargs.
  if (path[1]->kind == Expression::Kind::kText) return Follow(arguments, std::span(path).subspan(1));
  if (path[0]->text == "flat_args") return path.size() == 2 ? std::optional<size_t>(path[1]->integer) : std::nullopt;
  const Expression item = {.kind = Expression::Kind::kText, .text = absl::StrCat(path[0]->text, "_", path[1]->integer)};
  path[1] = &item;
  return Follow(arguments, std::span(path).subspan(1));
}

}  // namespace tsonnx::pt2
