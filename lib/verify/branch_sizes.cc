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

  // `from` is as near to the graph's own side of the branches around it as could be found.
  void Search(const ir::Graph& graph, const Sizes& from) {
    for (const ir::Node* node : graph.nodes) {
      if (node->op == "Where") ReachBoth(*node->input(0), from);  // a branch that only picks a value needs no If
      const Condition condition = node->op == "If" ? Condition::Of(*node->input(0), start_) : Condition::Unknown();
      for (const ir::Graph* inner : node->subgraphs) {
        path_.push_back(inner == node->subgraphs.front() ? condition : !condition);
        const Sizes there = Reach(from);
        Search(*inner, there);
        for (const ir::Value* output : inner->outputs) ReachBoth(*output, there);  // as `a and b` gives its b
        path_.pop_back();
      }
    }
  }

 private:
  void ReachBoth(const ir::Value& value, const Sizes& from) {
    if (value.type.dtype != ir::DType::kBool || value.type.shape != ir::Dims{} || value.constant) return;
    const Condition condition = Condition::Of(value, start_);
    for (const Condition& side : {condition, !condition}) {
      path_.push_back(side);
      Reach(from);
      path_.pop_back();
    }
  }

  // Sizes that take the whole path, or else `from`.
  Sizes Reach(const Sizes& from) {
    if (!path_.back().follows_sizes() || all_.size() >= kMaxSizes) return from;
    Facts facts(inputs_.ranges, from);
    for (const Condition& side : path_) facts = facts.With(side);
    if (facts.Allow(from)) return from;
    const auto is_worth_trying = [&](const Sizes& sizes) { return IsAffordable(inputs_, sizes, start_); };
    const std::vector<Sizes> found = facts.Find(path_.back(), kSizesPerSide, is_worth_trying);
    for (const Sizes& sizes : found) {
      if (std::ranges::count(all_, sizes) == 0) all_.push_back(sizes);
    }
    return found.empty() ? from : found.front();
  }

  std::vector<Condition> path_;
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
  SideFinder(inputs, start, all).Search(graph.main, start);
}

}  // namespace tsonnx::verify
