#pragma once

#include <c10/core/Storage.h>
#include <caffe2/serialize/inline_container.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <map>

#include "lib/archive/zip_directory.h"
#include "lib/ir/mapped_file.h"

namespace tsonnx::archive {

// The records of an archive of either kind, each held to its CRC. Every failure is a refusal.
class Records {
 public:
  explicit Records(const std::filesystem::path& path);
  ~Records();
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;

  // Without the folder that holds them all.
  const std::map<std::string, ZipEntry>& entries() const { return entries_; }
  bool Has(const std::string& name) const { return entries_.contains(name); }
  caffe2::serialize::PyTorchStreamReader& reader() const { return *reader_; }

  std::string Text(const std::string& name) const;
  std::map<std::string, std::string> ExtraFiles() const;
  // A large record is mapped, not read, and is checked only later.
  c10::Storage Read(const std::string& name);

  // Checks what has been mapped: at once if it is little, and else on another thread, beside the export.
  void StartChecking();
  // Waits for that, and refuses if a record is damaged or the archive has changed.
  void Confirm() const;

 private:
  struct Unchecked {
    std::string name;
    uint64_t offset;
    uint64_t size;
  };

  c10::Storage Copy(const std::string& name) const;
  void Check(const Unchecked& record) const;

  std::map<std::string, ZipEntry> entries_;
  std::shared_ptr<ir::MappedFile> file_;
  std::unique_ptr<caffe2::serialize::PyTorchStreamReader> reader_;
  std::vector<Unchecked> unchecked_;
  uint64_t unchecked_bytes_ = 0;
  std::atomic<bool> is_closing_ = false;
  std::shared_future<void> checking_;
};

}  // namespace tsonnx::archive
