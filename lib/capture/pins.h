#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/capture/survey.h"
#include "lib/conditions/facts.h"

namespace tsonnx::capture {

using conditions::Facts;

// Why the file cannot follow a read.
struct Obstacle {
  size_t position;
  std::string reason;
  bool changes_outputs = false;  // their number, which is fixed in any file
};

// A pin has no single other side, so the path is recorded again with other values for its open pins, near and far. It
// must come out the same, but for numbers that fit an expression in the pins; those take their place on the tape.
// `facts` are those of the path, and `facts_before` those that hold before its first pin.
std::optional<Obstacle> TestPins(Subject& subject, Path& path, const std::vector<OpenRead>& pins,
                                 const std::set<size_t>& baked, const Facts& facts_before, const Facts& facts);

}  // namespace tsonnx::capture
