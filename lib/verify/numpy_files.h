#pragma once

#include <filesystem>

#include "lib/program/samples.h"

namespace tsonnx::verify {

// The arrays of a .npz file by name, or that of a .npy file under the empty name. Nothing is unpickled.
program::Feeds ReadArrays(const std::filesystem::path& path);

}  // namespace tsonnx::verify
