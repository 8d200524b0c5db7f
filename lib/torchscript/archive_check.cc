#include "lib/torchscript/archive_check.h"

#include <caffe2/serialize/inline_container.h>

#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/archive/checksum.h"
#include "lib/archive/zip_directory.h"
#include "lib/ir/refusal.h"
#include "lib/torchscript/pickled_storages.h"

namespace tsonnx::torchscript {
namespace {

using Reader = caffe2::serialize::PyTorchStreamReader;

bool HasItsCrc(Reader& reader, const archive::ZipEntry& record, std::vector<char>& buffer) {
  try {
    size_t left = reader.getRecordSize(record.name);
    auto chunks = reader.createChunkReaderIter(record.name, left, buffer.size());
    uint32_t crc = 0;
    for (size_t size = 0; (size = chunks.next(buffer.data())) > 0; left -= size) {
      crc = archive::Crc32(buffer.data(), size, crc);
    }
    return left == 0 && crc == record.crc;
  } catch (const c10::Error&) {
    return false;  // it cannot even be inflated
  }
}

void CheckCrcs(Reader& reader, const std::vector<archive::ZipEntry>& records) {
  std::vector<char> buffer(size_t{256} << 10);  // stays in the cache between being read and being summed
  for (const archive::ZipEntry& record : records) {
    ir::Require(HasItsCrc(reader, record, buffer), "the record ", record.name, " fails its CRC");
  }
}

// libtorch would read a tensor past the end of a record that is too short.
void CheckStorageSizes(Reader& reader, const std::string& folder) {
  if (!reader.hasRecord(folder + ".pkl")) return;
  const auto [pickle, pickle_size] = reader.getRecord(folder + ".pkl");
  for (const PickledStorage& storage : StoragesIn({static_cast<const char*>(pickle.get()), pickle_size})) {
    const std::string name = absl::StrCat(folder, "/", storage.key);
    ir::Require(reader.hasRecord(name), "the record ", name, " is missing");
    const size_t size = reader.getRecordSize(name);
    ir::Require(size / storage.element_size == storage.elements, "the record ", name, " has a size of ", size,
                " bytes, not ", storage.elements * storage.element_size);
  }
}

}  // namespace

std::future<void> CheckRecords(const std::filesystem::path& archive) {
  const std::set<std::string> tensor_folders = {"constants", "data"};
  auto reader = std::make_unique<Reader>(archive.string());
  std::vector<archive::ZipEntry> tensors;
  std::vector<archive::ZipEntry> others;
  for (archive::ZipEntry& entry : archive::ReadZipDirectory(archive)) {
    entry.name.erase(0, entry.name.find('/') + 1);  // the folder that holds them all
    if (entry.crc == 0) continue;
    const bool is_tensor = tensor_folders.contains(entry.name.substr(0, entry.name.find('/')));
    (is_tensor ? tensors : others).push_back(std::move(entry));
  }
  CheckCrcs(*reader, others);
  for (const std::string& folder : tensor_folders) CheckStorageSizes(*reader, folder);
  return std::async([reader = std::move(reader), tensors = std::move(tensors)] { CheckCrcs(*reader, tensors); });
}

}  // namespace tsonnx::torchscript
