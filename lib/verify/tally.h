#pragma once

#include <tsonnx/verify.h>

#include <cstdint>
#include <string>

#include "lib/verify/pairs.h"

namespace tsonnx::verify {

// What the trials so far show of one output.
class Tally {
 public:
  explicit Tally(std::string name) : output_{.name = std::move(name)} {}

  // Says whether the pair, which has one shape, held anything to compare.
  bool Add(const Pair& pair, double max_error);
  void LeaveOut(std::string why) { why_left_out_ = std::move(why); }  // as it may be for any inputs
  void Miss(std::string why) { why_missed_ = std::move(why); }        // as it should not be for all

  Report::Output output() const;
  bool lacks_values() const { return output_.compared == 0 && !why_missed_.empty(); }
  std::string Note() const;  // why nothing was compared, if so

 private:
  Report::Output output_;
  int64_t rows_ = 0;
  int64_t rows_with_the_same_best_ = 0;
  std::string why_missed_;
  std::string why_left_out_;
};

}  // namespace tsonnx::verify
