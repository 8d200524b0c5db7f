#pragma once

#include <functional>

#include "lib/lowering/context.h"

// A tensor that leaves a squeeze, or an If with a different rank on each side, has an unknown rank, but only a few
// possible ones. Code that needs the rank can be lowered once for each.

namespace tsonnx::lowering {

// One type for each rank that the value may have; none if that is not known.
std::vector<ir::Type> RankCasesOf(Context& context, const ir::Value& value);
void AddRankCase(std::vector<ir::Type>& cases, const ir::Type& type);

// Remembers the ranks that an output of an If may have, from those of the values that its sides give.
void RecordRankCases(Context& context, const ir::Value& joined, const ir::Value& then, const ir::Value& otherwise,
                     const Context::Checkpoint& outside);

// A reference to such a tensor among these values or in their tuples, or null.
const Value* FindRankCases(Context& context, const Values& values);

// Lowers `body` in one branch for each rank, in which the tensor has that rank.
Values ForEachRank(Context& context, const Value& reference, const std::function<Values()>& body);

// The same, but only if `body` needs the rank. Most code does without.
Values WithAnyRank(Context& context, const Value& reference, const std::function<Values()>& body);

// Each split of the rest of a block doubles the work of those within it. Past a budget, single operators are split.
bool SplitsSingleOperators(Context& context);

}  // namespace tsonnx::lowering
