#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "lib/torchscript/operators.h"
#include "tests/harness/coverage.h"

namespace tsonnx::testing {
namespace {

using ::testing::IsEmpty;

// These schemas exist only once a Python package is imported, so tests/python covers their symbolics.
bool NeedsPython(const std::string& key) {
  return key.starts_with("torchvision::") || key.starts_with("quantized_decomposed::") || key.starts_with("prims::") ||
         key.starts_with("transformers::") || key.starts_with("onnx") || key.starts_with("torch_nn::");
}

TEST(Registry, EveryKeyHasASchema) {
  std::vector<std::string> missing = torchscript::KeysWithoutSchema(TestedRegistry());
  std::erase_if(missing, NeedsPython);
  EXPECT_EQ(absl::StrJoin(missing, " "), "");
}

TEST(Registry, NoKeyIsRegisteredTwice) {
  std::set<std::string> seen;
  std::vector<std::string> repeated;
  for (const lowering::Registration& registration : TestedRegistry().registrations()) {
    for (const std::string& key : registration.keys) {
      if (!seen.insert(key).second) repeated.push_back(key);
    }
  }
  EXPECT_THAT(repeated, IsEmpty());
}

// An environment, as only that is sure to run after every test. A filtered run proves nothing, and is let through.
class EverySymbolicIsReached : public ::testing::Environment {
  void TearDown() override {
    const ::testing::UnitTest& suite = *::testing::UnitTest::GetInstance();
    if (suite.test_to_run_count() != suite.total_test_count()) return;
    std::vector<std::string> unreached;
    for (const lowering::Registration& registration : TestedRegistry().registrations()) {
      if (!WasReached(registration) && !std::ranges::all_of(registration.keys, NeedsPython)) {
        unreached.push_back(registration.keys.front());
      }
    }
    EXPECT_EQ(absl::StrJoin(unreached, " "), "") << "No unit test reaches these symbolics.";
  }
};

[[maybe_unused]] const auto* const kCoverage = ::testing::AddGlobalTestEnvironment(new EverySymbolicIsReached);

}  // namespace
}  // namespace tsonnx::testing
