#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tsonnx::torchscript {

struct PickledStorage {
  std::string key;  // the name of its record, in the pickle's folder
  uint64_t elements = 0;
  size_t element_size = 0;
};

// The storages that a pickle of libtorch's takes from other records. Nothing in the pickle is run.
std::vector<PickledStorage> StoragesIn(std::string_view pickle);

}  // namespace tsonnx::torchscript
