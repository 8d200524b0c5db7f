#include "lib/capture/rejoin.h"

#include <algorithm>
#include <map>
#include <span>

#include "lib/capture/same_program.h"

namespace tsonnx::capture {
namespace {

using tape::Operand;
using tape::Step;
using tape::Tape;

constexpr size_t kLeastSharedSteps = 4;

bool IsReference(const Operand& operand) {
  return operand.kind == Operand::Kind::kResult || operand.kind == Operand::Kind::kJoined;
}

// The needed steps after a guard at `position`, each with its own.
using Placed = std::vector<std::pair<size_t, Step*>>;
Placed Needed(std::span<Step> steps, size_t position) {
  Placed needed;
  for (Step& step : steps) {
    ++position;
    if (step.is_needed) needed.emplace_back(position, &step);
  }
  return needed;
}

// Goes through two endings side by side. Wherever they use different results from before them, the first is made to
// use a joined one.
class Uniter {
 public:
  Uniter(size_t guard, size_t own_start, size_t other_start) : guard_(guard), starts_(own_start, other_start) {}

  // How many of the steps, from the first on, are alike.
  size_t Unite(std::span<const Placed::value_type> own, std::span<const Placed::value_type> other) {
    size_t count = 0;
    std::vector<std::pair<tape::Rejoining*, tape::Rejoining*>> open;  // of inner branches, the innermost last
    const auto close_before = [&](size_t own_position, size_t other_position) {
      for (; !open.empty() && open.back().first->position <= own_position; open.pop_back()) {
        const auto [ours, theirs] = open.back();
        if (theirs->position > other_position || !Unite(ours->own, theirs->own)) return false;
      }
      return open.empty() || open.back().second->position > other_position;
    };
    for (; count < std::min(own.size(), other.size()); ++count) {
      const auto& [own_position, a] = own[count];
      const auto& [other_position, b] = other[count];
      if (!close_before(own_position, other_position) || !Unite(own[count], other[count])) return count;
      twins_[own_position] = other_position;
      if (a->rejoining) open.emplace_back(&*a->rejoining, &*b->rejoining);
    }
    return close_before(SIZE_MAX, SIZE_MAX) ? count : 0;
  }

  tape::Rejoining rejoining() && { return {starts_.first, std::move(own_), std::move(other_)}; }

 private:
  bool Unite(const Placed::value_type& own, const Placed::value_type& other) {
    Step& a = *own.second;
    Step& b = *other.second;
    if (!CallTheSame(a, b) || a.pieces != b.pieces || !Unite(a.operands, b.operands)) return false;
    const auto unite_checks = [&](tape::Check& x, tape::Check& y) { return Unite(x.condition, y.condition); };
    if (!std::ranges::equal(a.checks, b.checks, unite_checks)) return false;
    if (a.kind != Step::Kind::kGuard) return true;
    if (a.read.answer != b.read.answer || a.rejoining.has_value() != b.rejoining.has_value()) return false;
    const Placed ours = Needed(a.otherwise, own.first);
    const Placed theirs = Needed(b.otherwise, other.first);
    const auto outside = twins_;
    const bool alike = ours.size() == theirs.size() && Unite(ours, theirs) == ours.size() &&
                       (!a.rejoining || Unite(a.rejoining->other, b.rejoining->other));
    twins_ = outside;
    return alike;
  }

  bool Unite(std::vector<Operand>& a, std::vector<Operand>& b) {
    return std::ranges::equal(a, b, [&](Operand& x, Operand& y) { return Unite(x, y); });
  }

  bool Unite(Operand& a, Operand& b) {
    if (!IsReference(a) || !IsReference(b)) {
      return a.kind == b.kind && a.op == b.op && SameConstant(a.constant, b.constant) && Unite(a.items, b.items);
    }
    const auto same = [](const Operand& x, const Operand& y) { return x.kind == y.kind && x.constant == y.constant; };
    if (a.position >= starts_.first || b.position >= starts_.second) {
      const auto twin = twins_.find(a.position);
      return same(a, b) && twin != twins_.end() && twin->second == b.position;
    }
    if (a.position < guard_ && a.position == b.position && same(a, b)) return true;
    const auto is_pair = [&](size_t i) {
      return same(own_[i], a) && own_[i].position == a.position && same(other_[i], b) &&
             other_[i].position == b.position;
    };
    size_t index = 0;
    while (index < own_.size() && !is_pair(index)) ++index;
    if (index == own_.size()) {
      own_.push_back(a);
      other_.push_back(b);
    }
    a = {.kind = Operand::Kind::kJoined, .constant = static_cast<int64_t>(index), .position = guard_};
    return true;
  }

  size_t guard_;
  std::pair<size_t, size_t> starts_;
  std::map<size_t, size_t> twins_;  // the other's position for each of the own that is united
  std::vector<Operand> own_, other_;
};

// Whether the steps can be left before `end`: every branch among them has rejoined by then.
bool IsClosed(std::span<const Placed::value_type> steps, size_t end) {
  return std::ranges::all_of(steps, [&](const auto& placed) {
    const Step& step = *placed.second;
    return !step.rejoining || step.rejoining->position <= end;
  });
}

}  // namespace

bool Rejoin(const Subject& subject, Tape& own, Tape other, size_t position) {
  MarkUses(other, tape::Reads::kSettled);
  const Placed theirs = Needed(std::span(other).subspan(position + 1), position);
  const Placed ours = Needed(std::span(own).subspan(position + 1), position);
  const auto calls_the_same = [](const auto& a, const auto& b) { return CallTheSame(*a.second, *b.second); };
  size_t shared =
      std::mismatch(ours.rbegin(), ours.rend(), theirs.rbegin(), theirs.rend(), calls_the_same).first - ours.rbegin();

  const auto from_first_open_branch = [](const Placed& steps) {
    const auto is_open = [](const auto& placed) { return placed.second->has_two_sides() && !placed.second->rejoining; };
    return static_cast<size_t>(steps.end() - std::ranges::find_if(steps, is_open));
  };
  const size_t least = std::max({kLeastSharedSteps, from_first_open_branch(ours), from_first_open_branch(theirs)});

  // Each attempt that fails shows a step that cannot be shared.
  while (shared >= least) {
    Tape joined = own;
    const Placed all = Needed(std::span(joined).subspan(position + 1), position);
    const auto ending = std::span(all).last(shared);
    const auto other_ending = std::span(theirs).last(shared);
    const size_t end = ending.front().first;
    const size_t other_end = other_ending.front().first;
    if (!IsClosed(std::span(all).first(all.size() - shared), end) ||
        !IsClosed(std::span(theirs).first(theirs.size() - shared), other_end)) {
      --shared;
      continue;
    }
    Uniter uniter(position, end, other_end);
    if (const size_t alike = uniter.Unite(ending, other_ending); alike < shared) {
      shared -= alike + 1;
      continue;
    }
    joined[position].rejoining = std::move(uniter).rejoining();
    joined[position].otherwise.assign(other.begin() + position + 1, other.begin() + other_end);
    const program::Lowered lowered = subject.Lower(joined);
    if (!lowered.model || lowered.warnings.size() > subject.Lower(own).warnings.size()) return false;
    own = std::move(joined);
    return true;
  }
  return false;
}

}  // namespace tsonnx::capture
