#include "lib/ir/own_thread.h"

#include <gtest/gtest.h>

#include <thread>

#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

TEST(OwnThread, FinishesTheWorkElsewhere) {
  std::thread::id worker = std::this_thread::get_id();
  RunOnOwnThread([&] { worker = std::this_thread::get_id(); });
  EXPECT_NE(worker, std::this_thread::get_id());
}

TEST(OwnThread, PassesOnARefusal) {
  EXPECT_THROW(RunOnOwnThread([] { Refuse("no"); }), Refusal);
}

}  // namespace
}  // namespace tsonnx::ir
