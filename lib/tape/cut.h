#pragma once

#include <string>

#include "lib/tape/tape.h"

namespace tsonnx::tape {

// The steps up to the last of a submodule. They return the tensors that it has made and that any step outside it uses.
Tape UpToResultOf(const std::string& module_path, const Tape& tape);

}  // namespace tsonnx::tape
