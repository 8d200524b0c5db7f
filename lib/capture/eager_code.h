#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/tape/tape_program.h"

namespace tsonnx::capture {

using Arguments = std::vector<c10::IValue>;

// What a recording tells the code in place of the truth, by the position of the read.
using Answers = std::map<size_t, c10::IValue>;

inline constexpr const char* kNativeCulprits =
    "look for state between calls, work on another thread, and uses of data_ptr() or accessor()";

// One call of the model.
struct Recording {
  enum class Ending : uint8_t {
    kReturned,
    kRaised,  // the model's own code did, as it does for any input that gives its reads these answers
    kFailed,  // an operator did, which says nothing about other inputs
  };

  tape::Tape tape;
  Ending ending = Ending::kReturned;
  std::string error;  // unless it returned
  std::vector<std::string> output_names;
  std::vector<at::Tensor> outputs;
  bool was_told = false;                 // something other than the truth
  bool draws = false;                    // random numbers
  bool attends_to_nan = false;           // libtorch's attention then takes other steps to the same result
  std::vector<size_t> generator_states;  // of C++ code: a digest of the one before each draw
};

// A model that can be called again. Every call finds it as the first did, and changes no argument.
struct EagerCode {
  program::Interface interface;
  std::vector<tape::Attribute> attributes;
  std::function<Recording(const Arguments&, const Answers&)> record;
  tape::TapeProgram::Reference run;  // as the user calls it
  // As it is exported, but unrecorded, and perhaps after a call on the examples. Nothing if it rejects the arguments.
  std::function<std::optional<std::vector<at::Tensor>>(const Arguments&, bool as_second_call)> rerun;
  // C++ code. It reads sizes and memory unseen, cannot be told anything, and may crash where it divides by a size of 0.
  bool is_native = false;
};

}  // namespace tsonnx::capture
