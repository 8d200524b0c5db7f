#pragma once

#include <filesystem>
#include <future>

namespace tsonnx::torchscript {

// Holds each record of an archive to its CRC and its size, neither of which libtorch does. A record that was saved
// without a CRC is taken. Everything but the elements of tensors is checked at once; those are checked on another
// thread, so that the archive can load meanwhile. Both steps throw if they find damage.
std::future<void> CheckRecords(const std::filesystem::path& archive);

}  // namespace tsonnx::torchscript
