#pragma once

#include <ATen/core/ivalue.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/ir/refusal.h"
#include "lib/torchscript/script.h"

// A tape is a flat list of what a model did, in which a settled guard may hold its other side. Numbers and lists are
// computed by TorchScript's operators.

namespace tsonnx::tape {

using OperatorPtr = std::shared_ptr<const torch::jit::Operator>;

// As in "aten::add.Tensor".
OperatorPtr FindOperator(const std::string& key);

struct Operand {
  enum class Kind : uint8_t {
    kConstant,
    kResult,  // of the step at `position`
    kJoined,  // the item at `constant` of what the two sides of the guard at `position` hand on
    kList,
    kTuple,
    kDict,  // its items are keys and values in turn
    kCall,  // `op` applied to the items; it writes to nothing
  };

  static Operand Constant(c10::IValue value) { return {.constant = std::move(value)}; }
  static Operand Result(size_t position) { return {.kind = Kind::kResult, .position = position}; }
  static Operand Call(const std::string& key, std::vector<Operand> items) {
    return {.kind = Kind::kCall, .items = std::move(items), .op = FindOperator(key)};
  }

  Kind kind = Kind::kConstant;
  c10::IValue constant;
  size_t position = 0;
  std::vector<Operand> items;
  OperatorPtr op;
  bool is_fitted = false;  // it stands where the recording had a number
};

// What the model's code got when it turned a value of the tape into a plain one.
struct Read {
  enum class Form : uint8_t {
    kNumber,
    kIndex,    // a number too, for range() or a subscript
    kText,     // or any other value that a recording cannot make up, such as an address
    kKey,      // of a dict or a set
    kCount,    // of the pieces that an operator is about to give
    kLength,   // of the list that is the operand
    kPremise,  // a value that the model is built for, and that the file checks
    kOther,
    kSize,         // that C++ code may have read; nothing shows whether it has
    kResultSize,   // the same, of a result of a script or of an operator that reads contents; it may be constant
    kDerivedSize,  // the same, where it follows from earlier ones, and only helps to fit a number
  };

  bool is_size() const { return form == Form::kSize || form == Form::kResultSize || form == Form::kDerivedSize; }
  bool is_number() const { return form == Form::kNumber || form == Form::kIndex || is_size(); }

  c10::IValue answer;
  std::string how;  // for messages: "int()", "range()"
  Form form = Form::kOther;
  bool can_be_told = false;       // a recording can give the code another answer than the true one
  std::vector<double> landmarks;  // numbers that the code may compare it with
};

// A condition that the file tests, and fails to run without.
struct Check {
  Operand condition;
  ir::OriginPtr origin;
  std::string assumption;      // to list, unless the declared shapes decide it
  bool is_required = false;    // they must
  bool equates_sizes = false;  // of two axes of the inputs
};

// Where the two sides of a guard come together again, and what each hands on to the steps from there.
struct Rejoining {
  size_t position;
  std::vector<Operand> own;
  std::vector<Operand> other;
};

struct Step;
using Tape = std::vector<Step>;

// Control flow whose bodies are tapes of their own. They see nothing but their arguments, and it gives a tuple.
struct Control {
  enum class Kind : uint8_t {
    kCond,   // (condition, arguments...): the first body where it holds, and else the second
    kWhile,  // (carried..., others...): the second body, for as long as the first gives true
    kScan,  // (carried..., scanned..., others...): the body on each row; it gives what is carried, then what is stacked
  };

  Kind kind = Kind::kCond;
  std::vector<Tape> bodies;
  size_t carried = 0;
  size_t scanned = 0;
};

struct Step {
  enum class Kind : uint8_t {
    kInput,     // the argument at the step's own position
    kOperator,  // with an operand for each argument of its schema
    kScript,    // a call of TorchScript, the same
    kItem,      // of a tuple, at a constant index
    kGuard,     // the code branched on a bool. The steps that follow hold where it is `read.answer`
    kPin,       // the code read any other value
    kReturn,    // the last step; its operands are the outputs
    kRaise,     // the last step; its operand, if any, is the result of the step that failed
    kControl,
  };

  Kind kind = Kind::kOperator;
  std::vector<Operand> operands;
  ir::OriginPtr origin;

  OperatorPtr op;
  std::optional<int64_t> pieces;  // the length of the list that the operator gave
  bool is_undefined = false;      // libtorch lacks the operator, so its schema does not say what it writes
  std::shared_ptr<const torchscript::Script> script;
  bool trusts_its_operands = false;  // an operator that the script has run does
  std::shared_ptr<const Control> control;
  Read read;
  Tape otherwise;                      // of a guard: the steps that follow it on its other side, if they differ
  std::optional<Rejoining> rejoining;  // without it, each side runs to a return of its own
  std::vector<Check> checks;           // of a return

  // From MarkUses.
  bool is_needed = true;
  std::vector<size_t> last_uses;  // the positions of results that no later step needs

  bool has_two_sides() const { return rejoining || !otherwise.empty(); }
  bool is_read() const { return kind == Kind::kGuard || kind == Kind::kPin; }
};

// A step's module and line, for what is not its operator's fault.
ir::OriginPtr PlaceOf(const Step& step);

bool DrawsRandomNumbers(const Step& step);  // as far as its operator shows
bool Writes(const Step& step);              // of an operator
bool LeavesUninitialised(const Step& step);
bool GivesOneTensor(const Step& step, const Tape& tape);

enum class Reads : bool { kSettled, kNeeded };

// Marks the steps that the outputs, the writes and the branches need, and with kNeeded those that any read needs.
void MarkUses(Tape& tape, Reads reads);

}  // namespace tsonnx::tape
