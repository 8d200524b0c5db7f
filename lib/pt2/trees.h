#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/lowering/signature.h"
#include "lib/pt2/expression.h"
#include "lib/pt2/fields.h"

namespace tsonnx::pt2 {

// How Python nests a program's flat inputs or outputs.
struct Tree {
  std::optional<size_t> leaf;  // its place among the flat ones
  std::vector<Tree> children;
  std::vector<lowering::PathStep> steps;  // one to each child
};

// `fields` has those of the named tuples, by their type.
Tree ReadTree(const std::string& spec, const Json& fields);

// Of (args, kwargs), the tree of all arguments by name.
Tree NameArguments(const Tree& call, const std::vector<std::string>& names);

// The default name of each leaf, as for any other front end.
std::vector<std::string> LeafNames(const Tree& tree, const std::string& root);

// The leaf that a guard means by `L['batch']['ids']`, if it is one.
std::optional<size_t> FindLeaf(const Tree& arguments, const Expression& source);

}  // namespace tsonnx::pt2
