#include "lib/capture/broadcasts.h"

#include <algorithm>
#include <map>

#include "lib/tape/replay.h"

namespace tsonnx::capture {
namespace {

constexpr size_t kMostEqualAxes = 6;

// Each way to pick some, but not all, of the axes that have one size in the example. Nothing if there are too many.
std::optional<std::vector<std::vector<std::string>>> WaysToPart(const Sizes& example) {
  std::map<int64_t, std::vector<std::string>> by_size;
  for (const auto& [axis, size] : example) by_size[size].push_back(axis);
  std::vector<std::vector<std::string>> ways;
  for (const auto& [size, axes] : by_size) {
    if (axes.size() > kMostEqualAxes) return std::nullopt;
    for (unsigned picked = 1; picked + 1 < 1U << axes.size(); ++picked) {
      std::vector<std::string>& way = ways.emplace_back();
      for (size_t i = 0; i < axes.size(); ++i) {
        if ((picked >> i & 1U) != 0) way.push_back(axes[i]);
      }
    }
  }
  return ways;
}

bool Takes(const tape::Tape& tape, const Arguments& arguments) {
  try {
    return tape::Replay(tape, arguments).has_value();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

std::optional<WithoutEqualSizes> DropEqualSizes(const Subject& subject, const tape::Tape& tape) {
  WithoutEqualSizes relaxed = {.tape = tape};
  const auto ways = WaysToPart(subject.example_sizes());
  if (std::erase_if(relaxed.tape.back().checks, std::mem_fn(&tape::Check::equates_sizes)) == 0 || !ways ||
      ways->empty()) {
    return std::nullopt;
  }
  for (const std::vector<std::string>& axes : *ways) {
    // At an example size of 1, nothing tells a broadcast from equal sizes.
    const int64_t example = subject.example_sizes().at(axes.front());
    if (example < 2) return std::nullopt;
    for (const int64_t size : {example + 1, example * 2, int64_t{1}}) {
      Sizes sizes = subject.example_sizes();
      for (const std::string& axis : axes) sizes[axis] = size;
      if (!subject.CanTry(sizes)) return std::nullopt;
      Arguments arguments = subject.Fresh(sizes, program::Filling::kResampled);
      if (size == 1) {
        relaxed.broadcasting.push_back(std::move(arguments));
      } else if (subject.code().rerun(arguments, /*as_second_call=*/false) && !Takes(tape, arguments)) {
        return std::nullopt;
      }
    }
  }
  return relaxed;
}

}  // namespace tsonnx::capture
