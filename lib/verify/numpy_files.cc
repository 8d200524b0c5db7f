#include "lib/verify/numpy_files.h"

#include <ATen/ATen.h>

#include <cstring>
#include <fstream>
#include <map>
#include <regex>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/archive/checksum.h"
#include "lib/archive/zip_directory.h"
#include "lib/ir/bounds.h"

// libtorch carries miniz, but not its header.
extern "C" void* mz_zip_extract_archive_file_to_heap(  // NOLINT(readability-identifier-naming)
    const char* zip, const char* record, size_t* size, unsigned flags);

namespace tsonnx::verify {
namespace {

constexpr std::string_view kNumpyMagic = "\x93NUMPY";
constexpr size_t kLongestHeader = 1000;

at::ScalarType FromNumpy(const std::string& code, const std::string& what) {
  const std::map<std::string, at::ScalarType> dtypes = {
      {"b1", at::kBool},         {"u1", at::kByte},          {"u2", at::kUInt16}, {"u4", at::kUInt32},
      {"u8", at::kUInt64},       {"i1", at::kChar},          {"i2", at::kShort},  {"i4", at::kInt},
      {"i8", at::kLong},         {"f2", at::kHalf},          {"f4", at::kFloat},  {"f8", at::kDouble},
      {"c8", at::kComplexFloat}, {"c16", at::kComplexDouble}};
  ir::Require(dtypes.contains(code), what, " holds objects, text or records, not numbers");
  return dtypes.at(code);
}

// The magic, two bytes of version, the header's length, the header as a Python dict, and the elements.
at::Tensor ParseArray(std::string_view bytes, const std::string& what) {
  const size_t header_end = bytes.substr(0, kLongestHeader).find('}');
  const size_t start = bytes.find('\n', header_end);
  ir::Require(bytes.starts_with(kNumpyMagic) && start != std::string_view::npos, what, " is no NumPy array");
  const std::string header(bytes.substr(0, header_end));
  bytes.remove_prefix(start + 1);
  std::smatch fields;
  const std::regex pattern(R"('descr': '([<>|=])(\w+)', 'fortran_order': (True|False), 'shape': \(([\d, ]*)\))");
  const at::ScalarType dtype = FromNumpy(std::regex_search(header, fields, pattern) ? fields[2].str() : "", what);

  std::vector<int64_t> shape;
  auto size = static_cast<int64_t>(at::elementSize(dtype));
  for (const std::string_view number : absl::StrSplit(fields[4].str(), ',', absl::SkipWhitespace())) {
    ir::Require(absl::SimpleAtoi(number, &shape.emplace_back()), what, " is damaged");
    size = ir::SaturatingMul(size, shape.back());
  }
  ir::Require(size == std::ssize(bytes), what, " is cut short or damaged");
  const bool is_transposed = fields[3] == "True";
  if (is_transposed) std::ranges::reverse(shape);

  at::Tensor raw = at::empty({size}, at::kByte);
  if (size > 0) std::memcpy(raw.mutable_data_ptr(), bytes.data(), size);
  const auto word = static_cast<int64_t>(at::elementSize(at::toRealValueType(dtype)));
  if (fields[1] == ">") raw = raw.view({size / word, word}).flip(1).flatten();
  const at::Tensor array = size > 0 ? raw.view(dtype).view(shape) : at::empty(shape, dtype);
  return is_transposed ? array.numpy_T().contiguous() : array;
}

}  // namespace

program::Feeds ReadArrays(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  ir::Require(file.good() && std::filesystem::is_regular_file(path), "it is no file that can be read");
  if (file.peek() != 'P') {
    return {{"", ParseArray(std::string(std::istreambuf_iterator<char>(file), {}), "it is no .npz file, and it")}};
  }
  program::Feeds arrays;
  for (const archive::ZipEntry& entry : archive::ReadZipDirectory(path)) {
    constexpr unsigned kCaseSensitive = 0x100;
    size_t size = 0;
    const std::unique_ptr<void, decltype(&std::free)> bytes(
        mz_zip_extract_archive_file_to_heap(path.c_str(), entry.name.c_str(), &size, kCaseSensitive), std::free);
    const std::string name(absl::StripSuffix(entry.name, ".npy"));
    ir::Require(bytes != nullptr && archive::Crc32(bytes.get(), size) == entry.crc, "'", name, "' is damaged");
    arrays[name] = ParseArray({static_cast<const char*>(bytes.get()), size}, absl::StrCat("'", name, "'"));
  }
  return arrays;
}

}  // namespace tsonnx::verify
