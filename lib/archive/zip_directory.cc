#include "lib/archive/zip_directory.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <string_view>

#include "lib/ir/refusal.h"

namespace tsonnx::archive {
namespace {

constexpr std::string_view kDamaged = "its zip directory cannot be read";

template <typename Number>
Number Field(std::string_view bytes, size_t offset) {
  Number number = 0;
  ir::Require(offset + sizeof number <= bytes.size(), kDamaged);
  std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

// The offsets below are those of the zip format's end records.
std::string DirectoryBytes(const std::filesystem::path& path) {
  constexpr size_t kEndSize = 22;
  constexpr size_t kLocatorSize = 20;
  constexpr size_t kLongEndSize = 56;
  const uint64_t file_size = std::filesystem::file_size(path);
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](uint64_t offset, uint64_t size) {
    ir::Require(offset <= file_size && size <= file_size - offset, kDamaged);
    std::string bytes(size, '\0');
    ir::Require(file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)).good(), kDamaged);
    return bytes;
  };
  const uint64_t tail_size = std::min<uint64_t>(file_size, 1U << 17U);  // only a comment follows the end record
  const std::string tail = read(file_size - tail_size, tail_size);
  const size_t end = tail.rfind("PK\x05\x06", tail.size() - kEndSize);
  ir::Require(end != std::string::npos, kDamaged);
  if (end < kLocatorSize || tail.compare(end - kLocatorSize, 4, "PK\x06\x07") != 0) {
    return read(Field<uint32_t>(tail, end + 16), Field<uint32_t>(tail, end + 12));
  }
  const std::string long_end = read(Field<uint64_t>(tail, end - kLocatorSize + 8), kLongEndSize);
  return read(Field<uint64_t>(long_end, 48), Field<uint64_t>(long_end, 40));
}

}  // namespace

std::vector<ZipEntry> ReadZipDirectory(const std::filesystem::path& path) {
  constexpr size_t kHeaderSize = 46;
  const std::string directory = DirectoryBytes(path);
  std::vector<ZipEntry> entries;
  for (std::string_view rest = directory; rest.starts_with("PK\x01\x02");) {
    const size_t name_size = Field<uint16_t>(rest, 28);
    const size_t size = kHeaderSize + name_size + Field<uint16_t>(rest, 30) + Field<uint16_t>(rest, 32);
    ir::Require(size <= rest.size(), kDamaged);
    entries.push_back(
        {std::string(rest.substr(kHeaderSize, name_size)), Field<uint32_t>(rest, 16), Field<uint16_t>(rest, 10) != 0});
    rest.remove_prefix(size);
  }
  return entries;
}

}  // namespace tsonnx::archive
