#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tsonnx::archive {

struct ZipEntry {
  std::string name;
  uint32_t crc = 0;
  bool is_compressed = false;
};

// What a zip file says of its records, which libtorch's reader keeps to itself. Refuses a directory that is damaged.
std::vector<ZipEntry> ReadZipDirectory(const std::filesystem::path& path);

}  // namespace tsonnx::archive
