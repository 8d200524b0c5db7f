#pragma once

#include <string>

#include "lib/capture/pins.h"

// What becomes of a read that the file cannot follow.

namespace tsonnx::capture {

// As in "the code branches on a dynamic size".
std::string Describe(const tape::Step& step, const OpenRead& read);

// Refuses, with the sizes that would do, unless the read may keep its answer and be checked in the file. It then gives
// the warning. A model that returns the pieces of a split always may, since no file has another number of outputs.
ir::Diagnostic BakeOrRefuse(const Subject& subject, const Path& path, const OpenRead& read, const Obstacle& obstacle,
                            bool allow_baked);

// Makes the tape's outputs fail where the read at this position has another answer.
void AddCheck(tape::Tape& tape, size_t position);

}  // namespace tsonnx::capture
