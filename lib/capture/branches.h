#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/capture/baked.h"
#include "lib/capture/flips.h"
#include "lib/capture/traced_program.h"
#include "lib/program/arguments.h"

namespace tsonnx::capture {

// A trace keeps one side of each branch on a dynamic size. Most such branches only take a shortcut, so each is put to
// the test: at sizes that take the other side, the model is traced again, and its results are compared with those of
// the first trace in libtorch. Branches that only the other side has are tested in turn.
class BranchCheck {
 public:
  struct Findings {
    std::vector<ir::Diagnostic> warnings;     // the trace is wrong for the other side, or that could not be tested
    std::vector<ir::Diagnostic> assumptions;  // it agrees there, or the model accepts no size that leads there
    std::vector<Sizes> wrong_sizes;
  };

  BranchCheck(const program::Program& trace, const EagerCode& code, const program::Inputs& inputs,
              const lowering::Registry& registry);

  // For the registry's baked values. Call Finish once the trace is lowered.
  OnSizeBranch Listener();
  Findings Finish() &&;

 private:
  struct Branch {
    ir::Diagnostic diagnostic;
    std::string line;
    bool in_library = false;
    std::optional<Flips> flips;
    std::string assumption = "no size tried shows a difference";  // what to say of it if there is no doubt
  };
  struct Trial {
    bool accepted = false;
    std::string fault;
  };

  std::optional<std::string> Doubt(Branch& branch);
  bool IsAffordable(const Sizes& sizes) const;
  Trial Try(const Sizes& sizes);

  const program::Program& trace_;
  const EagerCode& code_;
  const program::Inputs& inputs_;
  const lowering::Registry& registry_;
  Sizes example_;
  Sizes traced_at_;  // of the trace that is being lowered
  std::set<std::string> seen_;
  std::deque<Branch> pending_;
  std::map<Sizes, Trial> trials_;
  int traces_ = 0;
  Findings findings_;
};

}  // namespace tsonnx::capture
