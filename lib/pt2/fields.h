#pragma once

#include <c10/core/ScalarType.h>

#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "lib/ir/refusal.h"

// Small parts of a program's JSON. Read a field with `at`, which throws if it is missing.

namespace tsonnx::pt2 {

using Json = nlohmann::json;

inline constexpr int kMaxNesting = 64;  // of graphs, lists and arguments

// Refuses text that is nested so deep that copying it could overflow the stack.
Json ParseJson(std::string_view text);

// A union is an object with one key.
std::pair<const std::string&, const Json&> Alternative(const Json& value);

at::ScalarType ToDType(const Json& code);

// The module path and the innermost line of the user's own code.
ir::OriginPtr OriginOf(const Json& node, std::string op);

}  // namespace tsonnx::pt2
