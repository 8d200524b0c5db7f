#pragma once

#include <optional>
#include <vector>

#include "lib/tape/tape.h"

namespace tsonnx::capture {

// The values that one number had in several recordings. They are all ints, or all floats.
using Series = std::vector<c10::IValue>;

struct PinSeries {
  tape::Operand operand;  // what the pin read
  Series values;
};

// A short expression in the pins that gives the constant in every recording, with more of them than it takes to find
// it. The first pins are preferred.
std::optional<tape::Operand> Fit(const Series& constant, const std::vector<PinSeries>& pins);

}  // namespace tsonnx::capture
