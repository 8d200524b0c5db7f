#pragma once

#include <optional>
#include <vector>

#include "lib/capture/subject.h"

namespace tsonnx::capture {

// torch.export demands that two sizes be equal both where the code has branched on that, and where an operator needs
// it. An operator still broadcasts a size of 1 and rejects the rest, so its demand can go.
struct WithoutEqualSizes {
  tape::Tape tape;
  std::vector<Arguments> broadcasting;  // on which the tape has yet to agree with the model
};

// Nothing unless the model rejects every way that is tried to make such sizes unequal.
std::optional<WithoutEqualSizes> DropEqualSizes(const Subject& subject, const tape::Tape& tape);

}  // namespace tsonnx::capture
