#include "lib/capture/guards.h"

#include <ATen/ops/full_like.h>

#include <algorithm>
#include <limits>
#include <set>

#include "lib/capture/baking.h"
#include "lib/capture/rejoin.h"
#include "lib/capture/same_program.h"

namespace tsonnx::capture {
namespace {

using tape::Step;
using tape::Tape;
using Ending = Recording::Ending;

// docs/limits.md states these.
constexpr int kMaxDepth = 16;
constexpr int kMaxPaths = 128;
constexpr int kGuardsTriedInAllCombinations = 4;

constexpr size_t kSizesPerSide = 6;
constexpr size_t kMaxSingleSizes = 4;

Arguments Filled(Arguments arguments, double value) {
  for (c10::IValue& argument : arguments) {
    if (argument.isTensor() && argument.toTensor().is_floating_point())
      argument = at::full_like(argument.toTensor(), value);
  }
  return arguments;
}

bool AlwaysRaises(std::span<const Step> steps) {
  return steps.back().kind == Step::Kind::kRaise &&
         std::ranges::all_of(steps, [](const Step& step) { return !step.has_two_sides(); });
}

// If a side is taken only at a few single sizes of some axes, such as an empty cache or a batch of 1: those.
std::optional<std::vector<Sizes>> SingleSizes(const Condition& side, Facts facts, const Survey& survey) {
  std::vector<Sizes> all;
  while (all.size() < kMaxSingleSizes) {
    const std::vector<Sizes> found = facts.Find(side, 1, [](const Sizes&) { return true; });
    if (found.empty()) break;
    const Sizes& sizes = found.front();
    const Facts there = facts.With(side);
    Sizes& fixed = all.emplace_back();
    for (const auto& [axis, size] : sizes) {
      if (there.Prove(survey.AxisIs(axis, size))) fixed[axis] = size;
    }
    const auto is_fixed = [&](const std::string& axis) { return fixed.contains(axis); };
    if (std::ranges::any_of(side.axes(), is_fixed)) return all;
    const auto suffices = std::ranges::find_if(side.axes(), [&](const std::string& axis) {
      return facts.With(survey.AxisIs(axis, sizes.at(axis))).Prove(side);
    });
    if (suffices == side.axes().end()) break;
    fixed[*suffices] = sizes.at(*suffices);
    facts = facts.With(!survey.AxisIs(*suffices, sizes.at(*suffices)));
    if (facts.Prove(!side)) return all;
  }
  return std::nullopt;
}

// A guard whose other side is settled.
struct Fork {
  OpenRead guard;
  Facts facts;  // before it
  Path other;
};

// The search for the other side of one guard.
struct Attempts {
  Answers answers;            // that lead there
  std::string error;          // of the last operator that failed there
  bool always_fails = false;  // lowering shows that one does for every declared input
};

class Explorer {
 public:
  Explorer(Subject& subject, bool allow_baked) : subject_(subject), allow_baked_(allow_baked) {}

  Settled Run(Path example) && {
    output_names_ = example.output_names;
    Survey survey(subject_, example);
    // What is wrong with the example's own path is the clearer error, and may be all that keeps its reads open.
    if (survey.has_errors() && !survey.open_reads().empty()) subject_.RequireLowers(example.tape);
    Settle(example, std::move(survey), 0, {}, 0);
    settled_.tape = std::move(example.tape);
    return std::move(settled_);
  }

 private:
  using Baked = std::set<size_t>;  // the positions of the reads that the file checks

  // Settles the reads of the path from position `start` on, and its pins wherever they are.
  void Settle(Path& path, Survey survey, size_t start, Baked baked, int depth) {
    settled_.draws |= path.draws;
    if (SettlePins(path, survey, start, baked)) survey = Survey(subject_, path);
    const auto is_opaque_guard = [&](const OpenRead& read) {
      return path.tape[read.position].kind == Step::Kind::kGuard && !read.same_answer.follows_sizes();
    };
    const bool has_many = std::ranges::count_if(survey.open_reads(), is_opaque_guard) > kGuardsTriedInAllCombinations;

    std::vector<Fork> forks;
    Facts facts(subject_.inputs().ranges, path.sizes);
    for (const OpenRead& read : survey.open_reads()) {
      const bool is_guard = path.tape[read.position].kind == Step::Kind::kGuard;
      if (!is_guard && !baked.contains(read.position)) continue;
      if (is_guard && read.position >= start) {
        if (facts.Prove(read.same_answer)) continue;
        std::optional<Path> other = OtherSide(path, read, facts, survey, baked, depth);
        if (other && !(has_many && is_opaque_guard(read) && ChangesNothing(path, *other, read))) {
          std::optional<Survey> known = survey.ReusedFor(path, *other);
          Settle(*other, known ? *std::move(known) : Survey(subject_, *other), read.position + 1,
                 Baked(baked.begin(), baked.lower_bound(read.position)), depth + 1);
          ShareStart(path, *other, read);
          forks.push_back({read, facts, *std::move(other)});
        }
      }
      facts = facts.With(read.same_answer);
    }
    if (path.returned()) std::ranges::for_each(baked, std::bind_front(AddCheck, std::ref(path.tape)));
    for (Fork& fork : forks | std::views::reverse) Join(path, std::move(fork), survey);
  }

  // Says whether any was tested, which may have changed the tape.
  bool SettlePins(Path& path, const Survey& survey, size_t start, Baked& baked) {
    while (true) {
      std::vector<OpenRead> pins;
      Facts facts(subject_.inputs().ranges, path.sizes);
      Facts before_pins = facts;
      for (const OpenRead& read : survey.open_reads()) {
        const Step& step = path.tape[read.position];
        // Text is for messages: on a path that raises, or once it has passed the test on another path, it is let be.
        if (step.read.form == tape::Read::Form::kText && (!path.returned() || read.position < start)) continue;
        if (step.read.form == tape::Read::Form::kPremise && baked.insert(read.position).second) {
          Assume(step, absl::StrCat(step.read.how, " is the same as for the example; the file fails where it is not"));
          settled_.has_checks = true;
        }
        if (step.kind == Step::Kind::kGuard || baked.contains(read.position)) {
          facts = facts.With(read.same_answer);
          if (pins.empty()) before_pins = facts;
        } else if (!facts.Prove(read.same_answer)) {
          pins.push_back(read);
        }
      }
      if (pins.empty()) return false;
      const auto untestable = std::ranges::find_if(pins, [&](const OpenRead& pin) {
        const tape::Read& read = path.tape[pin.position].read;
        return !read.answer.isScalar() && read.form != tape::Read::Form::kText;
      });
      const std::optional<Obstacle> obstacle = untestable != pins.end()
                                                   ? Obstacle{untestable->position, "no file can follow that"}
                                                   : TestPins(subject_, path, pins, baked, before_pins, facts);
      if (obstacle) {
        Bake(path, *std::ranges::find(pins, obstacle->position, &OpenRead::position), obstacle->reason, baked,
             obstacle->changes_outputs);
        continue;
      }
      for (const OpenRead& pin : pins) {
        const Step& step = path.tape[pin.position];
        if (step.read.form == tape::Read::Form::kDerivedSize) continue;
        Assume(step, absl::StrCat(Describe(step, pin), ", and does the same with all values as with those tested"));
      }
      MarkUses(path.tape, tape::Reads::kNeeded);
      return true;
    }
  }

  void Assume(const Step& read, std::string what) {
    settled_.assumptions.push_back({.reason = std::move(what), .origin = PlaceOf(read)});
  }

  void Bake(const Path& path, const OpenRead& read, std::string why, Baked& baked, bool changes_outputs = false) {
    const Obstacle obstacle{read.position, std::move(why), changes_outputs};
    settled_.warnings.push_back(BakeOrRefuse(subject_, path, read, obstacle, allow_baked_));
    baked.insert(read.position);
    settled_.has_checks = true;
  }

  // Nothing if the guard is settled without one.
  std::optional<Path> OtherSide(const Path& path, const OpenRead& guard, const Facts& facts, const Survey& survey,
                                Baked& baked, int depth) {
    const Step& step = path.tape[guard.position];
    if (depth >= kMaxDepth || paths_ >= kMaxPaths || !subject_.HasBudget()) {
      Bake(path, guard, "there are too many ways through the model to record them all", baked);
      return std::nullopt;
    }
    Attempts attempts{.answers = AnswersBefore(path.tape, guard.position)};
    attempts.answers[guard.position] = !step.read.answer.toBool();
    std::optional<Path> other = AtSizesThatTakeIt(path, guard, facts, attempts, Subject::Need::kOrdinary);
    if (!other) {
      const auto singles = SingleSizes(!guard.same_answer, facts, survey);
      if (singles && std::ranges::all_of(*singles, [&](const Sizes& fixed) { return IsRejected(step, fixed); })) {
        return std::nullopt;
      }
      other = ByTellingOrChance(path, guard, facts, attempts);
    }
    if (!other && !attempts.always_fails)
      other = AtSizesThatTakeIt(path, guard, facts, attempts, Subject::Need::kLastResort);
    if (other && (!other->returned() || other->output_names == output_names_)) {
      paths_ += other->returned() ? 1 : 0;
      return other;
    }
    if (other) {
      Bake(path, guard, "its other side returns other outputs", baked, /*changes_outputs=*/true);
    } else if (attempts.always_fails) {
      Assume(step, absl::StrCat("the other side of this branch fails in PyTorch: ", attempts.error));
    } else {
      Bake(path, guard,
           attempts.error.empty() ? "no inputs were found that take its other side"
                                  : absl::StrCat("its other side failed on all inputs tried (", attempts.error, ")"),
           baked);
    }
    return std::nullopt;
  }

  // Whether the recording holds the other side of the guard, to its end.
  bool TakesOtherSide(const Path& path, const OpenRead& guard, const Path& other, Attempts& attempts) const {
    const Differences found = Compare(std::span(path.tape).first(guard.position), other.tape);
    if (found.parting && other.returned()) throw Unrepeatable(path.tape[*found.parting]);
    if (found.parting || other.tape.size() <= guard.position + 1) return false;
    if (other.tape[guard.position].read.answer != attempts.answers.at(guard.position)) return false;
    if (other.ending != Ending::kFailed) return true;
    const Survey survey(subject_, other);
    const auto comes_after = [&](const OpenRead& read) { return read.position > guard.position; };
    attempts.always_fails |= survey.operator_raises() && std::ranges::none_of(survey.open_reads(), comes_after);
    attempts.error = other.error;
    return false;
  }

  std::optional<Path> AtSizesThatTakeIt(const Path& path, const OpenRead& guard, const Facts& facts, Attempts& attempts,
                                        Subject::Need need) {
    const auto affordable = [&](const Sizes& sizes) {
      return subject_.CanTry(sizes, need) && (need == Subject::Need::kOrdinary || !subject_.CanTry(sizes));
    };
    for (const Sizes& sizes : facts.Find(!guard.same_answer, kSizesPerSide, affordable)) {
      Path other = subject_.RecordAt(sizes, attempts.answers);
      if (!TakesOtherSide(path, guard, other, attempts)) continue;
      if (other.returned()) settled_.sizes_of_other_sides.push_back(sizes);
      if (other.returned() && !other.was_told && !settled_.witness) settled_.witness = other;
      return other;
    }
    return std::nullopt;
  }

  // A tape holds no size and no contents, so it is right also if the real tensors would have gone the other way.
  std::optional<Path> ByTellingOrChance(const Path& path, const OpenRead& guard, const Facts& facts,
                                        Attempts& attempts) {
    if (path.tape[guard.position].read.can_be_told) {
      Path other = subject_.Record(path.sizes, path.arguments, attempts.answers);
      if (TakesOtherSide(path, guard, other, attempts)) return other;
      if (path.sizes != subject_.example_sizes()) {
        other = subject_.Record(subject_.example_sizes(), subject_.inputs().examples, attempts.answers);
        if (TakesOtherSide(path, guard, other, attempts)) return other;
      }
    }
    if (attempts.always_fails || guard.same_answer.follows_sizes()) return std::nullopt;
    std::vector<Sizes> others = program::OtherSizes(path.sizes, subject_.inputs().ranges);
    others.insert(others.begin(), path.sizes);
    for (const Sizes& sizes : others) {
      if (!subject_.CanTry(sizes) || !facts.Allow(sizes)) continue;
      Path other = subject_.RecordAt(sizes, attempts.answers);
      if (TakesOtherSide(path, guard, other, attempts)) return other;
    }
    // A side for an empty selection needs tensors that really are empty, as those of a blank or invalid input may be.
    for (const double value : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
      Path other = subject_.Record(path.sizes, Filled(path.arguments, value), attempts.answers);
      if (TakesOtherSide(path, guard, other, attempts)) return other;
    }
    return std::nullopt;
  }

  bool IsRejected(const Step& guard, const Sizes& fixed) {
    if (!subject_.Rejects(fixed)) return false;
    Assume(guard, absl::StrCat("the model fails at ", program::ToString(fixed), ", as it did for all inputs tried"));
    return true;
  }

  // Each of many guards that only log, one in each layer, would otherwise double the number of paths.
  bool ChangesNothing(const Path& path, const Path& other, const OpenRead& guard) {
    const auto reads_a_value = [](const Step& step) {
      return step.kind == Step::Kind::kPin && step.read.form != tape::Read::Form::kText;
    };
    if (!other.returned() || !path.returned() ||
        std::ranges::count_if(other.tape, reads_a_value) > std::ranges::count_if(path.tape, reads_a_value)) {
      return false;
    }
    const auto later_answers = [&](const Tape& tape) {
      std::vector<bool> answers;
      for (const Step& step : std::span(tape).subspan(guard.position + 1)) {
        if (step.kind == Step::Kind::kGuard) answers.push_back(step.read.answer.toBool());
      }
      return answers;
    };
    if (later_answers(path.tape) != later_answers(other.tape) || !CanStandIn(subject_, path.tape, other.tape, {})) {
      return false;
    }
    --paths_;
    Assume(path.tape[guard.position], "this branch changes no result, whichever way the later ones go");
    return true;
  }

  // The steps before the guard will serve both sides.
  static void ShareStart(Path& path, const Path& other, const OpenRead& guard) {
    if (AlwaysRaises(other.tape)) return;
    const Differences found = Compare(std::span(path.tape).first(guard.position), other.tape);
    if (found.parting) throw Unrepeatable(path.tape[*found.parting]);
    if (!found.numbers.empty()) throw Unrepeatable(path.tape[found.numbers.front().position]);
    for (size_t i = 0; i < guard.position; ++i) {
      if (!path.tape[i].is_needed) path.tape[i] = other.tape[i];
    }
  }

  // The guards after this one are joined already.
  void Join(Path& path, Fork fork, const Survey& survey) {
    const size_t position = fork.guard.position;
    Tape& own = path.tape;
    Tape& other = fork.other.tape;
    const auto rest = [&](Tape& tape) { return std::span(tape).subspan(position + 1); };
    std::copy_n(own.begin(), position, other.begin());
    MarkUses(own, tape::Reads::kSettled);

    const auto stands_in = [&](const Tape& kept, const Tape& dropped, const Condition& side) {
      const auto singles = SingleSizes(side, fork.facts, survey);
      return singles && std::ranges::all_of(*singles, [&](const Sizes& fixed) {
               const bool has_run =
                   std::ranges::includes(path.sizes, fixed) || std::ranges::includes(fork.other.sizes, fixed);
               return CanStandIn(subject_, kept, dropped, fixed) || (!has_run && IsRejected(own[position], fixed));
             });
    };
    if (AlwaysRaises(rest(other)) || AlwaysRaises(rest(own))) {
      const bool keeps_own = AlwaysRaises(rest(other));
      if (!keeps_own) std::swap<Recording>(path, fork.other);
      if (!AlwaysRaises(rest(own))) Assume(own[position], absl::StrCat("the model does not raise ", fork.other.error));
      return;
    }
    if (AreIdentical(rest(own), rest(other)) || CanStandIn(subject_, own, other, {})) return;
    if (stands_in(own, other, !fork.guard.same_answer)) return;
    if (stands_in(other, own, fork.guard.same_answer)) {
      own = std::move(other);
    } else if (!Rejoin(subject_, own, other, position)) {
      own[position].otherwise.assign(std::move_iterator(rest(other).begin()), std::move_iterator(rest(other).end()));
    }
  }

  Subject& subject_;
  bool allow_baked_;
  std::vector<std::string> output_names_;
  int paths_ = 1;
  Settled settled_;
};

}  // namespace

Settled SettleGuards(Subject& subject, Path example, bool allow_baked) {
  return Explorer(subject, allow_baked).Run(std::move(example));
}

}  // namespace tsonnx::capture
