#include "lib/ir/other_core.h"

#include <sched.h>

namespace tsonnx::ir {

Maker::Maker() : core_(sched_getcpu()) {}

void Maker::LeaveItsCore() const {
  cpu_set_t all;
  if (std::this_thread::get_id() == thread_ || core_ < 0 || sched_getaffinity(0, sizeof all, &all) != 0) return;
  cpu_set_t others = all;
  CPU_CLR(core_, &others);
  // It may come back later, since the others may be busy.
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof all, &all);
}

}  // namespace tsonnx::ir
