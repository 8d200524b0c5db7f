#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/program/program.h"
#include "lib/pt2/graph_reader.h"
#include "lib/pt2/trees.h"

namespace tsonnx::pt2 {

// A program is right only under conditions on its inputs: their shapes, the ranges of their sizes, and its guards. This
// declares what a declaration can hold, and has the tape check them all. A check that the declaration decides vanishes.
class InputConditions {
 public:
  // With `are_required`, a check that does not vanish refuses the export.
  InputConditions(Draft& draft, bool are_required) : draft_(draft), are_required_(are_required) {}

  // `sizes` are as the program's tables have them. A number has one, unless it is baked in.
  std::vector<lowering::Argument::Axis> AddTensor(const Typed& tensor, const std::string& name, const Json& sizes);
  void AddNumber(const Typed& number, const std::string& name, const Json& size);

  // Once all inputs are added. Gives the range of each symbol in an axis.
  lowering::Ranges AddRanges(const Json& constraints);
  void AddGuards(const Json& guards, const Tree& arguments, const std::vector<Typed>& leaves);
  void Evaluate();  // now, since the program may go on to change its inputs

  // The axes that torch.export has taken to be neither 0 nor 1, which nothing in the program shows.
  const std::vector<std::string>& assumed_above_one() const { return assumed_above_one_; }

 private:
  struct Symbol {
    Typed value;
    std::string description;  // "axis 0 of 'x'"
    bool is_in_axis = false;
  };
  struct Equation {
    Typed size;
    std::string description;
    Expression expression;
  };

  void Check(const Typed& condition, std::string assumption);

  Draft& draft_;
  bool are_required_;
  std::map<std::string, Symbol> symbols_;
  std::vector<Equation> equations_;  // that can only be checked once every symbol is known
  std::vector<std::string> assumed_above_one_;
};

}  // namespace tsonnx::pt2
