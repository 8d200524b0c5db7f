#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/api/job.h"
#include "lib/verify/flips.h"

namespace tsonnx::verify {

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

  explicit BranchCheck(const api::Job& job);  // whose inputs are declared

  // For the lowering of the job's program. Call Finish after it.
  api::OnSizeBranch Listener() { return ListenerAt(example_); }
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

  api::OnSizeBranch ListenerAt(Sizes sizes);
  std::optional<std::string> Doubt(Branch& branch);
  bool IsAffordable(const Sizes& sizes) const;
  Trial Try(const Sizes& sizes);

  const api::Job& job_;
  Sizes example_;
  std::set<std::string> seen_;
  std::deque<Branch> pending_;
  std::map<Sizes, Trial> trials_;
  int traces_ = 0;
  Findings findings_;
};

}  // namespace tsonnx::verify
