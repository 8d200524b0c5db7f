#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/program/samples.h"
#include "lib/verify/traits.h"

namespace tsonnx::verify {

using Candidate = std::function<program::Sample()>;

// One call of the model. PyTorch may reject any values, so there are several candidates, the most telling first.
struct Trial {
  program::Sizes sizes;
  std::string what;  // that sets it apart from others at these sizes: "with 'causal' flipped"
  std::vector<Candidate> candidates;
};

// Makes up the inputs that can find a fault. The same model always gets the same.
class Planner {
 public:
  // It must outlive its trials, and the arguments must outlive it.
  Planner(const program::Program& program, const program::Inputs& inputs, const Traits& traits, bool is_fragile);

  Trial Example(const program::Sizes& sizes) const;

  // Other values at the sizes of the example: integers, masks, flags, numbers, lists and signs.
  std::vector<Trial> OtherValues(const program::Sizes& start) const;

  // Near the example, at the ends of the ranges, and on both sides of each branch in `graph`, which is as lowered.
  std::vector<Trial> OtherSizes(const program::Sizes& start, const ir::Model* graph) const;

  // For a model that has given only NaN, or nothing.
  std::vector<Trial> ExtremeValues(const program::Sizes& start) const;

 private:
  using Edit = std::function<c10::IValue(const lowering::Argument& input, const c10::IValue& drawn)>;

  Candidate Drawing(const program::Sizes& sizes, program::Filling filling, Edit edit) const;
  Trial Changing(const program::Sizes& sizes, const lowering::Argument& input, const std::string& how,
                 const std::vector<std::function<c10::IValue(const c10::IValue&)>>& changes) const;
  Trial AtSizes(const program::Sizes& sizes) const;
  Trial WithFloats(const program::Sizes& sizes, std::string what, double factor, bool as_magnitudes) const;
  void AddValuesForInput(const program::Sizes& start, const lowering::Argument& input,
                         std::vector<Trial>& trials) const;
  c10::IValue InOrder(const lowering::Argument& input, const c10::IValue& drawn) const;
  c10::IValue Covering(double share_of_rows, const lowering::Argument& input, const c10::IValue& drawn) const;
  bool IsMask(const lowering::Argument& input) const;
  Use UseOf(const lowering::Argument& input) const;

  const program::Program& program_;
  const program::Inputs& inputs_;
  const Traits& traits_;
  bool is_fragile_;  // other integers than the example's could crash it
  std::vector<lowering::Argument> leaves_;
  program::Feeds examples_;  // by input, where the user gave any
};

}  // namespace tsonnx::verify
