#include "lib/serialize/save.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <future>
#include <sstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/harness/graph_fixture.h"
#include "tests/harness/onnx_file.h"

namespace tsonnx::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using ::testing::UnorderedElementsAre;

std::string Contents(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

class Save : public GraphTest {
 protected:
  Save() {
    fs::create_directories(folder_);
    std::ofstream(path_) << "old";
    Return({Weight("a", {300}), Weight("b", {700, 1000}), Weight("small", {2})});
  }
  ~Save() override { fs::remove_all(folder_); }

  std::vector<std::string> Files() const {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) names.push_back(entry.path().filename());
    return names;
  }

  void ExpectUntouched() const {
    EXPECT_THAT(Files(), UnorderedElementsAre("model.onnx"));
    EXPECT_EQ(Contents(path_), "old");
  }

  fs::path folder_ = fs::path(::testing::TempDir()) / absl::StrCat("tsonnx_save_", getpid());
  fs::path path_ = folder_ / "model.onnx";
};

TEST_F(Save, WritesWhatTheStreamGetsAndReportsProgress) {
  std::vector<uint64_t> left;
  const auto progress = [&](uint64_t written, uint64_t total) { left.push_back(total - written); };
  EXPECT_EQ(serialize::Save(model_, path_, {.progress = progress}).bytes, BytesOf(model_).size());
  EXPECT_TRUE(Contents(path_) == BytesOf(model_));
  EXPECT_THAT(Files(), UnorderedElementsAre("model.onnx"));
  EXPECT_GT(left.front(), 0);
  EXPECT_EQ(left.back(), 0);
}

TEST_F(Save, WritesManySmallAndLargeWeightsInTheirPlaces) {
  for (int i = 0; i < 2000; ++i) Return({Weight("w", {i % 400 == 399 ? 600'000 : 256 + i % 7})});
  std::vector<uint64_t> reports;
  const auto progress = [&, caller = std::this_thread::get_id()](uint64_t written, uint64_t /*total*/) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    reports.push_back(written);
  };
  serialize::Save(model_, path_, {.progress = progress});
  EXPECT_TRUE(Contents(path_) == BytesOf(model_));
  EXPECT_TRUE(std::ranges::is_sorted(reports));
}

TEST_F(Save, WritesToAPipeInOrder) {
  Return({Weight("c", {900, 1000}), Weight("d", {800, 1000})});
  const fs::path pipe = folder_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), S_IRWXU), 0);
  std::future<std::string> read = std::async(std::launch::async, Contents, pipe);
  serialize::Save(model_, pipe);
  EXPECT_TRUE(read.get() == BytesOf(model_));
}

TEST_F(Save, AlignsExternalData) {
  EXPECT_EQ(serialize::Save(model_, path_, {.external_data = true}).data_path, folder_ / "model.onnx.data");
  EXPECT_THAT(Parse(Contents(path_)).external_offsets, UnorderedElementsAre(std::pair("a", 0), std::pair("b", 65536)));
  EXPECT_TRUE(RunInOnnxRuntime(path_) == RunInOnnxRuntime(model_));
}

TEST_F(Save, GoesThroughALinkAndKeepsTheMode) {
  fs::permissions(path_, fs::perms::owner_all);
  fs::create_symlink("model.onnx", folder_ / "link");
  serialize::Save(model_, folder_ / "link");
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_TRUE(Contents(path_) == BytesOf(model_));
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_all);
}

TEST_F(Save, GivesTheDataTheModeAndOwnerOfTheModel) {
  const uid_t owner = geteuid() == 0 ? 1234 : geteuid();
  const gid_t group = geteuid() == 0 ? 5678 : getegid();
  ASSERT_EQ(chown(path_.c_str(), owner, group), 0);
  ASSERT_EQ(chmod(path_.c_str(), 0640), 0);
  serialize::Save(model_, path_, {.external_data = true});
  for (const fs::path& file : {path_, serialize::ExternalDataPath(path_)}) {
    struct stat status{};
    ASSERT_EQ(stat(file.c_str(), &status), 0);
    EXPECT_THAT((std::vector{status.st_uid, status.st_gid, status.st_mode & ACCESSPERMS}),
                ElementsAre(owner, group, 0640));
  }
}

TEST_F(Save, RemovesOnlyTheDataOfTheModelThatItReplaces) {
  std::ofstream(folder_ / "model.onnx.data") << "notes";
  serialize::Save(model_, path_);
  EXPECT_EQ(Contents(folder_ / "model.onnx.data"), "notes");
  serialize::Save(model_, path_, {.external_data = true});
  serialize::Save(model_, path_, {.external_data = true});
  EXPECT_THAT(Files(), UnorderedElementsAre("model.onnx", "model.onnx.data"));
  serialize::Save(model_, path_);
  EXPECT_THAT(Files(), UnorderedElementsAre("model.onnx"));
}

TEST_F(Save, RefusesTwoFilesThroughALinkIntoAnotherFolder) {
  serialize::Save(model_, path_, {.external_data = true});
  fs::create_directory(folder_ / "links");
  fs::create_symlink(path_, folder_ / "links/latest.onnx");
  EXPECT_THROW(serialize::Save(model_, folder_ / "links/latest.onnx", {.external_data = true}), ir::Refusal);
  EXPECT_EQ(RunInOnnxRuntime(path_).size(), model_.outputs.size());
}

TEST_F(Save, NeverWritesDataThroughALink) {
  std::ofstream(folder_ / "other.data") << "other";
  fs::create_symlink("other.data", folder_ / "model.onnx.data");
  fs::create_symlink("model.onnx", folder_ / "latest.onnx");
  EXPECT_EQ(serialize::Save(model_, folder_ / "latest.onnx", {.external_data = true}).data_path,
            folder_ / "model.onnx.data");
  EXPECT_FALSE(fs::is_symlink(folder_ / "model.onnx.data"));
  EXPECT_EQ(Contents(folder_ / "other.data"), "other");
}

TEST_F(Save, TakesTheLongestName) {
  const fs::path path = folder_ / std::string(250, 'm');
  for (int i = 0; i < 2; ++i) serialize::Save(model_, path, {.external_data = true});
  EXPECT_EQ(Files().size(), 3);
}

TEST_F(Save, LeavesNothingWhenAbandonedAtTheLastByte) {
  const auto abandon = [](uint64_t written, uint64_t total) { ir::Require(written < total, "abandoned"); };
  EXPECT_THROW(serialize::Save(model_, path_, {.external_data = true, .progress = abandon}), ir::Refusal);
  ExpectUntouched();
}

TEST_F(Save, LeavesNothingWhenThereIsNoRoom) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{.rlim_cur = 1 << 20, .rlim_max = before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  EXPECT_THAT([&] { serialize::Save(model_, path_); },
              ThrowsMessage<ir::Refusal>(HasSubstr("model.onnx: File too large")));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_NE(std::signal(SIGXFSZ, handler), SIG_ERR);
  ExpectUntouched();
}

TEST_F(Save, NamesAPathThatCannotBeWritten) {
  EXPECT_THAT([&] { serialize::Save(model_, folder_); }, ThrowsMessage<ir::Refusal>(HasSubstr("Is a directory")));
  EXPECT_THAT([&] { serialize::Save(model_, folder_ / "missing/m.onnx"); },
              ThrowsMessage<ir::Refusal>(HasSubstr("missing/m.onnx: No such file")));
  ExpectUntouched();
}

TEST_F(Save, RefusesToStreamOverTwoGigabytes) {
  const ir::TensorData shared = model_.main.outputs[1]->constant.value();
  for (int i = 0; i < 800; ++i) Return({builder_.Weight(shared, "copy")});
  EXPECT_THAT([&] { BytesOf(model_); }, ThrowsMessage<ir::Refusal>(HasSubstr("2 GB at most")));
}

}  // namespace
}  // namespace tsonnx::testing
