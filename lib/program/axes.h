#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/lowering/signature.h"

// What is declared of the dynamic axes beyond their names: their ranges, and which of them follow others.

namespace tsonnx::program {

using lowering::Ranges;
using lowering::Sizes;

// Reads "past + length" or "16*n - 1". Gives nothing for a lone name or number, or any other text.
std::optional<lowering::AxisFormula> ParseAxisFormula(std::string_view text);

// Finds the names that are formulas, holds the examples to them and to the ranges, and gives the range of each axis
// that follows no other. A formula may use one name that no axis has, if `declared` has it.
Ranges RelateAxes(std::vector<lowering::Argument>& arguments, const Ranges& declared);

// A file keeps its ranges in its metadata, as a line "n=1..64" for each axis that has one or that no input shows alone.
inline constexpr const char* kRangesKey = "tsonnx.axis_ranges";
std::string RangesToText(std::vector<lowering::Argument> arguments, const Ranges& ranges);
Ranges ParseRanges(std::string_view text);

// The sizes of those axes that the examples show.
Sizes ExampleSizes(std::vector<lowering::Argument> arguments);

int64_t SizeAt(const lowering::Argument::Axis& axis, const Sizes& sizes);

// Whether anything is declared of two axes together: that they are equal, or that one follows the other.
bool HasRelatedAxes(std::vector<lowering::Argument> arguments);

// Gives each dynamic axis a name of its own, so that nothing relates two of them.
Ranges SeparateAxes(std::vector<lowering::Argument>& arguments, const Ranges& ranges);

}  // namespace tsonnx::program
