#include "lib/archive/records.h"

#include "lib/archive/checksum.h"
#include "lib/ir/other_core.h"
#include "lib/ir/refusal.h"

namespace tsonnx::archive {
namespace {

constexpr uint64_t kSmallestMapped = uint64_t{64} << 10;
constexpr uint64_t kAlignment = 16;  // of any element
constexpr uint64_t kMostCheckedAtOnce = uint64_t{128} << 20;

// As for PyTorch, the folder is that of the first entry. macOS adds entries outside it.
std::map<std::string, ZipEntry> EntriesOf(const std::filesystem::path& path) {
  const std::vector<ZipEntry> all = ReadZipDirectory(path);
  const std::string folder = all.empty() ? "" : all.front().name.substr(0, all.front().name.find('/') + 1);
  std::map<std::string, ZipEntry> entries;
  for (const ZipEntry& entry : all) {
    if (entry.name.starts_with(folder) && !entry.name.ends_with('/')) entries[entry.name.substr(folder.size())] = entry;
  }
  return entries;
}

void RequireCrc(bool holds, const std::string& name) {
  if (!holds)
    ir::RefuseWithHint(absl::StrCat("it is damaged (the record ", name, " fails its CRC)"),
                       "copy or download it again");
}

}  // namespace

Records::Records(const std::filesystem::path& path)
    : entries_(EntriesOf(path)),
      file_(std::make_shared<ir::MappedFile>(path)),
      reader_(std::make_unique<caffe2::serialize::PyTorchStreamReader>(path.string())) {}

Records::~Records() {
  is_closing_ = true;
  if (checking_.valid()) checking_.wait();
}

c10::Storage Records::Copy(const std::string& name) const {
  ir::Require(Has(name), "it is damaged (the record ", name, " is missing)");
  try {
    auto [bytes, size] = reader_->getRecord(name);
    const uint32_t crc = entries_.at(name).crc;  // 0 if the archive was saved without
    RequireCrc(crc == 0 || Crc32(bytes.get(), size) == crc, name);
    return {c10::Storage::use_byte_size_t(), size, std::move(bytes)};
  } catch (const c10::OutOfMemoryError&) {
    throw std::bad_alloc();
  } catch (const c10::Error&) {
    RequireCrc(false, name);  // it cannot even be inflated
    throw;
  }
}

std::string Records::Text(const std::string& name) const {
  const c10::Storage bytes = Copy(name);
  return {static_cast<const char*>(bytes.data()), bytes.nbytes()};
}

std::map<std::string, std::string> Records::ExtraFiles() const {
  constexpr std::string_view kFolder = "extra/";
  std::map<std::string, std::string> files;
  for (const auto& [name, entry] : entries_) {
    if (name.starts_with(kFolder)) files[name.substr(kFolder.size())] = Text(name);
  }
  return files;
}

c10::Storage Records::Read(const std::string& name) {
  if (!Has(name) || entries_.at(name).is_compressed) return Copy(name);
  const uint64_t size = reader_->getRecordSize(name);
  const uint64_t offset = size < kSmallestMapped ? 0 : reader_->getRecordOffset(name);
  if (size < kSmallestMapped || offset % kAlignment != 0) return Copy(name);
  RequireCrc(size <= file_->bytes().size() && offset <= file_->bytes().size() - size, name);
  if (entries_.at(name).crc != 0) {
    unchecked_.push_back({name, offset, size});
    unchecked_bytes_ += size;
  }
  at::DataPtr bytes =
      c10::InefficientStdFunctionContext::makeDataPtr(&file_->bytes()[offset], [file = file_](void*) {}, at::kCPU);
  return {c10::Storage::use_byte_size_t(), size, std::move(bytes)};
}

void Records::Check(const Unchecked& record) const {
  std::vector<std::byte> buffer(std::min(record.size, uint64_t{256} << 10));  // stays in the cache until it is summed
  uint32_t crc = 0;
  for (uint64_t done = 0; done < record.size; done += buffer.size()) {
    if (is_closing_) return;
    const std::span chunk = std::span(buffer).first(std::min(buffer.size(), record.size - done));
    RequireCrc(file_->Read(record.offset + done, chunk), record.name);
    crc = Crc32(chunk.data(), chunk.size(), crc);
  }
  RequireCrc(crc == entries_.at(record.name).crc, record.name);
}

void Records::StartChecking() {
  const auto check_all = [this] {
    for (const Unchecked& record : unchecked_) Check(record);
  };
  if (unchecked_bytes_ <= kMostCheckedAtOnce) return check_all();
  checking_ = ir::OnOtherCore(check_all);
}

void Records::Confirm() const {
  const std::shared_future<void> checking = checking_;  // each thread needs its own
  if (checking.valid() && !file_->HasChanged()) checking.wait();
  if (file_->HasChanged())
    ir::RefuseWithHint("it has changed since it was opened", "export it again, once it is written");
  if (checking.valid()) checking.get();
}

}  // namespace tsonnx::archive
