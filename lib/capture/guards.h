#pragma once

#include <vector>

#include "lib/capture/subject.h"

namespace tsonnx::capture {

struct Settled {
  tape::Tape tape;
  std::vector<ir::Diagnostic> warnings;
  std::vector<ir::Diagnostic> assumptions;
  std::vector<Sizes> sizes_of_other_sides;  // at which another side was recorded
  std::optional<Path> witness;              // the first recording that was made at such sizes, and told no lie
  bool has_checks = false;
  bool draws = false;  // random numbers, on any side
};

// Gives each guard of the example's path the first of these that applies:
//   - the declared shapes, or the guards before it, decide it;
//   - every path on its other side raises, and it is an assumption;
//   - one side can stand in for the other;
//   - it keeps both.
// The other sides have guards and pins of their own. What cannot be settled is refused, or with `allow_baked` becomes a
// check in the file.
Settled SettleGuards(Subject& subject, Path example, bool allow_baked);

}  // namespace tsonnx::capture
