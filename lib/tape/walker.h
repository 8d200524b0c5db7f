#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/program/program.h"
#include "lib/tape/tape.h"

namespace tsonnx::tape {

// A tensor, a script module or packed weights that the model holds. A tape has them as constants.
struct Attribute {
  enum class Role : uint8_t { kParameter, kBuffer, kOther };

  std::string path;
  c10::IValue value;
  Role role = Role::kOther;
};

// Told of each read on the way: its position, and what it reads, or poison if that is not known.
using OnRead = std::function<void(size_t position, const lowering::Value& value)>;

// Lowers the needed steps, with an If for each guard that has another side, and gives the outputs as a Tuple.
// With `on_read` it surveys the tape: what it emits is then good for nothing but telling what the reads depend on.
lowering::Value Walk(const Tape& tape, const std::vector<Attribute>& attributes, program::Walk& walk,
                     const lowering::Values& arguments, const OnRead& on_read = {});

}  // namespace tsonnx::tape
