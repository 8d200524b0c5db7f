#include "lib/capture/pins.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "lib/capture/fitting.h"
#include "lib/capture/native_trials.h"
#include "lib/capture/same_program.h"

namespace tsonnx::capture {
namespace {

using Form = tape::Read::Form;

constexpr size_t kSizesForAFit = 6;  // for each axis
constexpr int64_t kFarAway = 1'048'583;
constexpr int64_t kLargeCount = 4099;  // for a value that the code may allocate or loop for

// What one more recording showed.
struct Trial {
  std::map<size_t, c10::IValue> answers;                // of the pins that it reached
  std::map<const tape::Operand*, c10::IValue> numbers;  // where they differ
  size_t length = 0;                                    // of what it has in common with the path
  bool is_conclusive = false;                           // no operator failed in it
  std::string where;
};

// The number as one of the answer's type.
c10::IValue Like(const c10::IValue& answer, double number) {
  return answer.isDouble() ? c10::IValue(number)
                           : c10::IValue(static_cast<int64_t>(std::clamp(number, -0x1p62, 0x1p62)));
}

bool Holds(const std::vector<tape::Operand>& operands, int64_t number) {
  return std::ranges::any_of(operands, [&](const tape::Operand& operand) {
    const bool is_number = operand.constant.isInt() || operand.constant.isDouble();
    return is_number ? operand.constant.toScalar().equal(number) : Holds(operand.items, number);
  });
}

class PinTest {
 public:
  PinTest(Subject& subject, Path& path, const std::vector<OpenRead>& pins, const std::set<size_t>& baked,
          const Facts& facts_before, const Facts& facts)
      : subject_(subject),
        path_(path),
        pins_(pins),
        baked_(baked),
        facts_before_(facts_before),
        facts_(facts),
        guard_answers_(AnswersBefore(path.tape, path.tape.size())) {}

  std::optional<Obstacle> Run() && {
    TrySizes(/*thoroughly=*/false);
    TellNearValues();
    if (!changed_.empty()) TrySizes(/*thoroughly=*/true);
    TellFarValues();
    if (!obstacle_) RequireOtherValues();
    if (!obstacle_) FitNumbers();
    return std::move(obstacle_);
  }

 private:
  const tape::Read& ReadOf(const OpenRead& pin) const { return path_.tape[pin.position].read; }

  // The last pin before a step that the trial gave another value.
  std::optional<size_t> Cause(const Trial& trial, size_t position) const {
    for (const auto& [pin, answer] : trial.answers | std::views::reverse) {
      const tape::Read& read = path_.tape[pin].read;
      if (pin < position && read.form != Form::kDerivedSize && !SameConstant(answer, read.answer)) return pin;
    }
    return std::nullopt;
  }

  void BlameLastChangedPin(const Trial& trial, size_t position) {
    const std::optional<size_t> cause = Cause(trial, position);
    if (!cause) throw Unrepeatable(path_.tape[position]);
    obstacle_ = {*cause, absl::StrCat("what it does next differs ", trial.where)};
  }

  // Where a baked pin has another answer, the file fails, so what follows does not matter.
  size_t EndOfBakedAnswers(const tape::Tape& other) const {
    const size_t length = std::min(other.size(), path_.tape.size());
    for (const size_t position : baked_) {
      const bool is_reached = position < length && other[position].kind == tape::Step::Kind::kPin;
      if (is_reached && !SameConstant(other[position].read.answer, path_.tape[position].read.answer)) return position;
    }
    return length;
  }

  // Gives the length of the recording.
  size_t Consider(const Path& other, std::string where) {
    const size_t common = EndOfBakedAnswers(other.tape);
    const Differences found = Compare(std::span(path_.tape).first(common), other.tape);
    Trial trial{.length = found.parting.value_or(common),
                .is_conclusive = other.ending != Recording::Ending::kFailed,
                .where = std::move(where)};
    if (!other.returned() && trial.length == other.tape.size()) --trial.length;
    for (const OpenRead& pin : pins_) {
      if (pin.position < trial.length) trial.answers[pin.position] = other.tape[pin.position].read.answer;
    }
    // Any later step of C++ code may hold a size, so a recording that cannot be compared to its end shows nothing.
    if (subject_.code().is_native && other.returned() && common < path_.tape.size()) trial.is_conclusive = false;
    // The model rejects that value, so nothing that it did on the way matters.
    if (other.ending == Recording::Ending::kRaised) {
      trials_.push_back({.answers = std::move(trial.answers), .is_conclusive = true});
      return trial.length;
    }
    if (found.parting) {
      BlameLastChangedPin(trial, *found.parting);
      obstacle_->changes_outputs = other.returned() && path_.returned() && other.output_names != path_.output_names;
    }
    for (const Differences::Number& number : found.numbers) {
      trial.numbers[number.operand] = number.other;
      changed_.try_emplace(number.operand, number.position);
    }
    return trials_.emplace_back(std::move(trial)).length;
  }

  bool CanGoOn() const { return !obstacle_ && subject_.HasBudget(); }

  void TryAt(const Sizes& sizes) {
    if (!CanGoOn() || !tried_.insert(sizes).second) return;
    const Path other = subject_.RecordAt(sizes, guard_answers_);
    if (!other.returned()) rejected_.insert(sizes);
    Consider(other, sizes == path_.sizes ? "for other values" : absl::StrCat("at ", program::ToString(sizes)));
  }

  // The code may have a limit of its own, with a branch below it. This finds the farthest size that it takes.
  void TryAsFarAsAccepted(const Sizes& far) {
    TryAt(far);
    if (!rejected_.contains(far)) return;
    for (Sizes accepted = path_.sizes, rejected = far; CanGoOn();) {
      Sizes middle;
      for (const auto& [axis, size] : accepted) middle[axis] = std::midpoint(size, rejected.at(axis));
      if (middle == accepted || !facts_before_.Allow(middle)) return;
      TryAt(middle);
      (rejected_.contains(middle) ? rejected : accepted) = middle;
    }
  }

  // Tries the first so many of these values of an axis that lead along the path, or failing that to its first pin.
  void TryAxis(const std::string& axis, const ir::Ints& values, size_t count) {
    for (const Facts* facts : {&facts_, &facts_before_}) {
      for (const int64_t value : values) {
        Sizes sizes = path_.sizes;
        sizes[axis] = value;
        if (count == 0 || sizes == path_.sizes || !subject_.CanTry(sizes) || !facts->Allow(sizes)) continue;
        if (facts != &facts_ && facts_.Allow(sizes)) continue;
        TryAt(sizes);
        --count;
      }
      if (count == 0) return;
    }
  }

  void TrySizes(bool thoroughly) {
    std::set<std::string> axes;
    for (const OpenRead& pin : pins_) {
      axes.insert(pin.same_answer.axes().begin(), pin.same_answer.axes().end());
      if (pin.same_answer.follows_sizes()) continue;
      TryAt(path_.sizes);
      for (const auto& [axis, size] : path_.sizes) axes.insert(axis);
    }
    const bool can_all_be_told =
        std::ranges::all_of(pins_, [&](const OpenRead& pin) { return ReadOf(pin).can_be_told; });
    for (const std::string& axis : axes) {
      const int64_t n = path_.sizes.at(axis);
      if (thoroughly) {
        TryAxis(axis, {n + 2, n + 3, 2 * n + 1, n + 8, 3 * n, n + 16, n - 1, n / 2, 4 * n, n + 32, n + 4},
                subject_.code().is_native ? 2 * kSizesForAFit : kSizesForAFit);
        continue;
      }
      TryAxis(axis, {n + 1, n - 1, n + 2}, 1);
      TryAxis(axis, {1, 2, n / 2}, 1);
      if (!can_all_be_told) TryAxis(axis, {0}, 1);
      TryAxis(axis, {2 * n, n + 32, n + 8, 3 * n}, 1);
      TryAxis(axis, {1031, 257, 67, 4 * n, 17, 3 * n}, 1);
    }
    if (thoroughly) return;
    if (subject_.code().is_native) TryNativeInputs(axes);
    const auto affordable = [&](const Sizes& sizes) { return subject_.CanTry(sizes); };
    for (const OpenRead& pin : pins_) {
      for (const Sizes& sizes : facts_before_.Find(!pin.same_answer, ValuesSeen(pin).empty() ? 2 : 0, affordable))
        TryAt(sizes);
      for (const double landmark : pin.value ? Landmarks(pin) : std::vector<double>()) {
        const Condition meets = Condition::IsZero(*pin.value - static_cast<int64_t>(landmark), path_.sizes);
        for (const Sizes& sizes : facts_before_.Find(meets, 1, affordable)) TryAt(sizes);
      }
    }
  }

  void TryNativeInputs(const std::set<std::string>& axes) {
    for (const Sizes& sizes : FarSizes(subject_, path_.sizes, axes)) {
      if (sizes != path_.sizes && facts_before_.Allow(sizes)) TryAsFarAsAccepted(sizes);
    }
    const auto follows_sizes = [](const OpenRead& pin) { return pin.same_answer.follows_sizes(); };
    if (std::ranges::all_of(pins_, follows_sizes) || TrustsItsOperands(path_.tape)) return;
    for (Arguments& arguments : ContentsForSelections(subject_, path_.sizes)) {
      if (!CanGoOn()) return;
      const Path other = subject_.Record(path_.sizes, std::move(arguments), {});
      if (other.attends_to_nan == path_.attends_to_nan) Consider(other, "for other values");
    }
  }

  // Each landmark, and the value just beyond it.
  std::vector<double> Landmarks(const OpenRead& pin) const {
    std::vector<double> values;
    for (const double landmark : ReadOf(pin).landmarks) {
      if (ReadOf(pin).answer.isInt() && std::abs(landmark) >= kFarAway) continue;
      values.push_back(landmark);
      if (ReadOf(pin).form == Form::kKey) continue;
      values.push_back(ReadOf(pin).answer.isDouble() ? landmark + 1e-4 * std::abs(landmark) + 1e-9 : landmark + 1);
    }
    return values;
  }

  std::set<double> ValuesSeen(const OpenRead& pin) const {
    std::set<double> values;
    for (const Trial& trial : trials_) {
      const auto found = trial.answers.find(pin.position);
      if (found == trial.answers.end() || SameConstant(found->second, ReadOf(pin).answer)) continue;
      if (!trial.is_conclusive || !found->second.isScalar() || found->second.isComplexDouble()) continue;
      if (const double value = found->second.toScalar().toDouble(); !std::isnan(value)) values.insert(value);
    }
    return values;
  }

  // Tells each pin its values in turn, all pins at once. Where that ends a recording, the later pins get another.
  void Tell(std::map<size_t, std::vector<double>> values) {
    while (CanGoOn()) {
      Answers answers = guard_answers_;
      std::erase_if(values, [](const auto& entry) { return entry.second.empty(); });
      if (values.empty()) return;
      for (const auto& [pin, list] : values) answers[pin] = Like(path_.tape[pin].read.answer, list.back());
      const Path other = subject_.Record(path_.sizes, path_.arguments, answers);
      const size_t length = std::max(Consider(other, "for another value"), values.begin()->first + 1);
      for (auto& [pin, list] : values) {
        if (pin < length) list.pop_back();
      }
    }
  }

  // Only where real inputs gave too few. A cache that outlives the call would keep what is stored under a false key.
  void TellNearValues() {
    std::map<size_t, std::vector<double>> values;
    for (const OpenRead& pin : pins_) {
      const tape::Read& read = ReadOf(pin);
      if (!read.can_be_told || (pin.same_answer.follows_sizes() && ValuesSeen(pin).size() >= 2)) continue;
      // Pins of different values must not move in step, or a number could be fitted to the wrong one.
      const auto is_twin = [&](const OpenRead& other) {
        return &other == &pin || (pin.value && other.value == pin.value);
      };
      const auto shift = static_cast<double>(std::ranges::find_if(pins_, is_twin) - pins_.begin());
      const double value = std::isfinite(read.answer.toScalar().toDouble()) ? read.answer.toScalar().toDouble() : 0;
      values[pin.position] = {2 * value + 7, value + 3 + std::fmod(shift, 7), value + 2, value + 1};
    }
    Tell(std::move(values));
  }

  bool HasEffect(const OpenRead& pin) const {
    return std::ranges::any_of(changed_, [&](const auto& number) { return number.second > pin.position; });
  }

  void TellFarValues() {
    std::map<size_t, std::vector<double>> values;
    for (const OpenRead& pin : pins_) {
      if (!ReadOf(pin).can_be_told) continue;
      const bool counts = ReadOf(pin).answer.isInt() && (HasEffect(pin) || ReadOf(pin).form == Form::kIndex);
      std::vector<double> far = Landmarks(pin);
      if (counts) std::erase_if(far, [](double value) { return std::abs(value) > 4 * kLargeCount; });
      const double farthest = counts ? kLargeCount : kFarAway;
      far.insert(far.end(), {-farthest, farthest, 0});
      const ir::Bounds bounds = pin.value ? pin.value->bounds() : ir::Bounds{};
      const std::set<double> seen = ValuesSeen(pin);
      for (const double value : std::set(far.begin(), far.end())) {
        const bool is_possible =
            value >= static_cast<double>(bounds.lower) && value <= static_cast<double>(bounds.upper);
        if (is_possible && !seen.contains(value)) values[pin.position].push_back(value);
      }
    }
    Tell(std::move(values));
  }

  // As far as a search of the sizes shows, or only at single sizes that the model rejects.
  bool HasNoOtherValue(const OpenRead& pin) {
    if (!pin.same_answer.follows_sizes()) return false;
    return facts_before_
        .Find(!pin.same_answer, 1,
              [&](const Sizes& sizes) {
                return std::ranges::none_of(
                    sizes, [&](const auto& axis) { return axis.second == 0 && subject_.Rejects({axis}); });
              })
        .empty();
  }

  // Whether a later step has the size as a constant; 1 is too common to count. Code often skips what is empty.
  bool MayBeUsed(const OpenRead& pin) const {
    const int64_t size = ReadOf(pin).answer.toInt();
    if (size == 0) return true;
    return size > 1 &&
           std::ranges::any_of(std::span(path_.tape).subspan(pin.position + 1), [&](const tape::Step& step) {
             return step.op != nullptr && step.op->schema().name() != "aten::size" && Holds(step.operands, size);
           });
  }

  void RequireOtherValues() {
    for (const OpenRead& pin : pins_) {
      if (ReadOf(pin).form == Form::kDerivedSize) continue;
      if (ReadOf(pin).form == Form::kResultSize && !MayBeUsed(pin)) continue;
      if (!subject_.HasBudget()) {
        obstacle_ = {pin.position, "the budget for recordings is spent"};
      } else if (ReadOf(pin).form == Form::kIndex && !HasEffect(pin) && !ValuesSeen(pin).empty()) {
        obstacle_ = {pin.position, "any entry of the table that it indexes may differ"};
      } else if (ReadOf(pin).form != Form::kText && ValuesSeen(pin).empty() && !HasNoOtherValue(pin)) {
        const bool is_empty = ReadOf(pin).is_size() && ReadOf(pin).answer == 0;
        obstacle_ = {pin.position,
                     is_empty ? "it was 0 for all inputs tried, so the trace needs an example on which it is not"
                              : "no other value could be tried"};
      }
      if (obstacle_) return;
    }
  }

  void FitNumbers() {
    std::vector<std::pair<const tape::Operand*, tape::Operand>> fits;
    std::vector<std::pair<const tape::Operand*, size_t>> in_order(changed_.begin(), changed_.end());
    std::ranges::sort(in_order, {}, [](const auto& number) { return number.second; });
    for (const auto& [operand, position] : in_order) {
      Series constant = {operand->constant};
      std::vector<const Trial*> witnesses;
      for (const Trial& trial : trials_) {
        if (trial.length <= position) continue;
        witnesses.push_back(&trial);
        constant.push_back(trial.numbers.contains(operand) ? trial.numbers.at(operand) : operand->constant);
      }
      std::vector<PinSeries> series;
      for (const OpenRead& pin : pins_ | std::views::reverse) {
        if (pin.position > position || !ReadOf(pin).is_number()) continue;
        series.push_back({path_.tape[pin.position].operands.front(), {ReadOf(pin).answer}});
        for (const Trial* trial : witnesses) series.back().values.push_back(trial->answers.at(pin.position));
      }
      std::optional<tape::Operand> fitted = Fit(constant, series);
      if (!fitted) {
        return BlameLastChangedPin(
            *std::ranges::find_if(trials_, [&](const Trial& p) { return p.numbers.contains(operand); }), position);
      }
      fitted->is_fitted = true;
      fits.emplace_back(operand, *std::move(fitted));
    }
    for (auto& [operand, fitted] : fits) const_cast<tape::Operand&>(*operand) = std::move(fitted);  // of path_
  }

  Subject& subject_;
  Path& path_;
  const std::vector<OpenRead>& pins_;
  const std::set<size_t>& baked_;
  const Facts& facts_before_;
  const Facts& facts_;
  Answers guard_answers_;
  std::set<Sizes> tried_;
  std::set<Sizes> rejected_;
  std::vector<Trial> trials_;
  std::map<const tape::Operand*, size_t> changed_;  // the constants that differed, with the positions of their steps
  std::optional<Obstacle> obstacle_;
};

}  // namespace

std::optional<Obstacle> TestPins(Subject& subject, Path& path, const std::vector<OpenRead>& pins,
                                 const std::set<size_t>& baked, const Facts& facts_before, const Facts& facts) {
  return PinTest(subject, path, pins, baked, facts_before, facts).Run();
}

}  // namespace tsonnx::capture
