#include "lib/verify/branch_sizes.h"

#include <algorithm>

#include "lib/conditions/facts.h"
#include "lib/program/samples.h"

namespace tsonnx::verify {
namespace {

using conditions::Condition;
using conditions::Facts;
using program::Sizes;

constexpr double kMaxGrowth = 64;
constexpr double kElementsAlwaysAffordable = 1 << 22;
constexpr size_t kSizesPerSide = 2;  // the model may reject the first
constexpr size_t kMaxSizes = 96;

class SideFinder {
 public:
  SideFinder(const program::Inputs& inputs, const Sizes& start, std::vector<Sizes>& all)
      : inputs_(inputs), start_(start), all_(all) {}

  void Search(const ir::Graph& graph, const Facts& facts) {
    for (const ir::Node* node : graph.nodes) {
      const Condition condition = node->op == "If" ? Condition::Of(*node->input(0), start_) : Condition::Unknown();
      for (const ir::Graph* inner : node->subgraphs) {
        const Condition side = inner == node->subgraphs.front() ? condition : !condition;
        Reach(side, facts);
        Search(*inner, side.follows_sizes() ? facts.With(side) : facts);
      }
      // A branch that only picks a value needs no If.
      if (node->op == "Where" && node->input(0)->type.shape == ir::Dims{}) {
        const Condition picks = Condition::Of(*node->input(0), start_);
        Reach(picks, facts);
        Reach(!picks, facts);
      }
    }
  }

 private:
  void Reach(const Condition& side, const Facts& facts) {
    const auto takes_it = [&](const Sizes& sizes) { return side.At(sizes) == true && facts.Allow(sizes); };
    if (!side.follows_sizes() || all_.size() >= kMaxSizes || takes_it(start_) ||
        std::ranges::count_if(all_, takes_it) >= std::ptrdiff_t{kSizesPerSide}) {
      return;
    }
    const auto is_worth_trying = [&](const Sizes& sizes) { return IsAffordable(inputs_, sizes, start_); };
    for (Sizes& sizes : facts.Find(side, kSizesPerSide, is_worth_trying)) {
      if (std::ranges::count(all_, sizes) == 0) all_.push_back(std::move(sizes));
    }
  }

  const program::Inputs& inputs_;
  const Sizes& start_;
  std::vector<Sizes>& all_;
};

}  // namespace

bool IsAffordable(const program::Inputs& inputs, const Sizes& sizes, const Sizes& start) {
  return ElementsAt(inputs, sizes) <= std::max(kMaxGrowth * ElementsAt(inputs, start), kElementsAlwaysAffordable);
}

void AddSizesOfBranches(const ir::Model& graph, const program::Inputs& inputs, const Sizes& start,
                        std::vector<Sizes>& all) {
  SideFinder(inputs, start, all).Search(graph.main, Facts(inputs.ranges, start));
}

}  // namespace tsonnx::verify
