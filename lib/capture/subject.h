#pragma once

#include <map>
#include <vector>

#include "lib/capture/eager_code.h"
#include "lib/program/lower.h"
#include "lib/program/samples.h"

namespace tsonnx::capture {

using lowering::Sizes;

// A recording, with the inputs that it was made on.
struct Path : Recording {
  Sizes sizes;
  Arguments arguments;

  bool returned() const { return ending == Ending::kReturned; }
};

// The model under capture, with its declared inputs: all that it takes to record it, or to lower a tape of it.
class Subject {
 public:
  Subject(const EagerCode& code, program::Inputs inputs, const lowering::Registry& registry, lowering::Weights weights);

  const EagerCode& code() const { return code_; }
  const program::Inputs& inputs() const { return inputs_; }
  const lowering::Registry& registry() const { return registry_; }
  const program::LowerOptions& options() const { return options_; }
  const Sizes& example_sizes() const { return example_sizes_; }

  // Whether the sizes are in range, and the inputs then small enough to run the model on.
  enum class Need : bool { kOrdinary, kLastResort };
  bool CanTry(const Sizes& sizes, Need need = Need::kOrdinary) const;
  Arguments Fresh(const Sizes& sizes, program::Filling filling) const;

  Path Record(Sizes sizes, Arguments arguments, const Answers& answers);
  Path RecordAt(const Sizes& sizes, const Answers& answers);  // on fresh values
  bool HasBudget() const;                                     // for more recordings

  // Whether the model fails with some axes at these sizes, whatever is tried for the others, though it takes such
  // values at the example's sizes.
  bool Rejects(const Sizes& fixed);

  // With some axes static.
  program::Lowered Lower(tape::Tape tape, const Sizes& fixed = {}) const;
  void RequireLowers(const tape::Tape& tape) const;  // or throws its errors

 private:
  const EagerCode& code_;
  program::Inputs inputs_;
  const lowering::Registry& registry_;
  program::LowerOptions options_;
  Sizes example_sizes_;
  int recordings_ = 0;
  std::map<Sizes, bool> rejections_;
};

// Whether made-up integers could crash the process.
bool TrustsItsOperands(const tape::Tape& tape);

// The answers that lead a recording along the tape, as far as this position.
Answers AnswersBefore(const tape::Tape& tape, size_t position);

}  // namespace tsonnx::capture
