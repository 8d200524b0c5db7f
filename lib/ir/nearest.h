#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tsonnx::ir {

// "did you mean 'Gelu'?", for the name that takes the fewest edits. Empty if there are no names.
std::string SuggestNearest(std::string_view typed, std::span<const std::string> names);

// Gives the position of `typed` among the names, or refuses it. `what` is "target", "operator" or the like.
size_t RequireOneOf(std::string_view what, std::string_view typed, std::span<const std::string> names);

}  // namespace tsonnx::ir
