#pragma once

#include <cstdint>
#include <vector>

#include "lib/program/arguments.h"

namespace tsonnx::program {

// What the user has given for an input. An axis with a size and no name is fixed by a spec, but not by an example.
enum class GivenAs : uint8_t { kProgram, kExample, kSpec };

// The program's own inputs, with the names, sizes and ranges that the user wishes for. Refuses a wish for more than the
// program holds for. An axis that the wishes neither name nor fix stays as it is.
Inputs Narrow(const ProgramInputs& own, Inputs wishes, const std::vector<GivenAs>& sources,
              const Ranges& wished_ranges);

}  // namespace tsonnx::program
