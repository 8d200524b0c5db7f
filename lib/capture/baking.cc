#include "lib/capture/baking.h"

#include "absl/strings/str_join.h"
#include "lib/ir/bounds.h"

namespace tsonnx::capture {
namespace {

using tape::Operand;
using tape::Step;
using Form = tape::Read::Form;

// Sizes around the path's own that give the read the same answer, as they are declared.
std::string WorkingRanges(const Subject& subject, const Path& path, const Condition& same_answer) {
  if (!same_answer.follows_sizes() || same_answer.At(path.sizes) != true) return "";
  Condition::Box box = same_answer.symbols();
  for (const std::string& axis : same_answer.axes()) box[axis] = {path.sizes.at(axis), path.sizes.at(axis)};
  std::vector<std::string> texts;
  for (const std::string& axis : same_answer.axes()) {
    ir::Bounds& range = box[axis];
    for (int64_t step = ir::kSizeBounds.upper; step > 0; step /= 2) {
      for (const ir::Bounds wider : {ir::Bounds{-step, 0}, ir::Bounds{0, step}}) {
        const ir::Bounds before = range;
        range = ir::Intersect(ir::BoundsOfSum(range, wider), subject.inputs().ranges.at(axis));
        if (!ir::Provably(same_answer.Within(box, path.sizes))) range = before;
      }
    }
    const std::string upper = range.upper < ir::kSizeBounds.upper ? absl::StrCat(", max=", range.upper) : "";
    texts.push_back(range.lower == range.upper
                        ? absl::StrCat("the axis '", axis, "' static, at ", range.lower)
                        : absl::StrCat("Dim('", axis, "', min=", range.lower, upper, ") in dynamic_shapes"));
  }
  return absl::StrJoin(texts, " and ");
}

Operand SameAnswerAgain(const Step& step) {
  const c10::IValue& answer = step.read.answer;
  Operand value = step.operands.front();
  if (step.read.form == Form::kLength) value = Operand::Call("aten::len.t", {value});
  const char* key = answer.isTensor()   ? "aten::equal"
                    : answer.isBool()   ? "aten::eq.bool"
                    : answer.isDouble() ? "aten::eq.float"
                                        : "aten::eq.int";
  return Operand::Call(key, {value, Operand::Constant(answer)});
}

}  // namespace

std::string Describe(const Step& step, const OpenRead& read) {
  const char* subject = read.same_answer.follows_sizes() ? "a dynamic size" : "a value that depends on the inputs";
  if (step.read.form == Form::kCount || step.read.form == Form::kLength) {
    return absl::StrCat("the number of pieces follows ", subject);
  }
  if (step.read.is_size()) {
    return read.same_answer.follows_sizes()
               ? absl::StrCat("the code may read the size of '", absl::StrJoin(read.same_answer.axes(), "' and '"), "'")
               : "the code may read a size that depends on the contents of the inputs";
  }
  return step.kind == Step::Kind::kGuard ? absl::StrCat("the code branches on ", subject)
                                         : absl::StrCat("the code reads ", subject, " with ", step.read.how);
}

ir::Diagnostic BakeOrRefuse(const Subject& subject, const Path& path, const OpenRead& read, const Obstacle& obstacle,
                            bool allow_baked) {
  const Step& step = path.tape[read.position];
  const c10::IValue& answer = step.read.answer;
  ir::Diagnostic diagnostic{.reason = absl::StrCat(Describe(step, read), ", and ", obstacle.reason),
                            .origin = PlaceOf(step)};
  const bool can_check = answer.isTensor() || (answer.isScalar() && !answer.isComplexDouble());
  const bool counts_outputs =
      obstacle.changes_outputs && (step.read.form == Form::kCount || step.read.form == Form::kLength);
  if ((allow_baked && can_check) || counts_outputs) {
    diagnostic.hint = "the file fails to run where it differs from the example's";
    return diagnostic;
  }
  const std::string ranges = WorkingRanges(subject, path, read.same_answer);
  diagnostic.hint = absl::StrCat(ranges.empty() ? "keep it a tensor" : absl::StrCat("declare ", ranges),
                                 subject.code().is_native
                                     ? ", or narrow axis_ranges, or call this part as TorchScript with CallScript"
                                     : ", or compile this part with torch.jit.script_if_tracing",
                                 can_check ? "; with allow_baked, the file fails to run where it differs" : "");
  throw ir::Refusal(std::move(diagnostic));
}

void AddCheck(tape::Tape& tape, size_t position) {
  const Step& read = tape[position];
  // A split fails by itself at another number of pieces.
  if (read.read.form == Form::kLength && tape[read.operands.front().position].pieces) return;
  const std::string what = read.kind == Step::Kind::kGuard ? "a branch" : absl::StrCat("the value of ", read.read.how);
  const std::string name =
      absl::StrCat(what, " in line ", read.origin->source().line, " was baked and must not differ");
  tape.back().checks.push_back(
      {SameAnswerAgain(read), std::make_shared<const ir::Origin>("", name, read.origin->locate)});
}

}  // namespace tsonnx::capture
