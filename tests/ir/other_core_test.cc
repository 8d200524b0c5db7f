#include "lib/ir/other_core.h"

#include <gtest/gtest.h>
#include <sched.h>

namespace tsonnx::ir {
namespace {

int AllowedCores() {
  cpu_set_t cores;
  EXPECT_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
  return CPU_COUNT(&cores);
}

TEST(OtherCore, BindsNeitherThread) {
  const int allowed = AllowedCores();
  EXPECT_EQ(OnOtherCore(AllowedCores).get(), allowed);
  EXPECT_EQ(AllowedCores(), allowed);
}

TEST(OtherCore, StaysWithinTheOneCoreThatIsAllowed) {
  std::thread([] {
    const int core = sched_getcpu();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(OnOtherCore(sched_getcpu).get(), core);
  }).join();
}

}  // namespace
}  // namespace tsonnx::ir
