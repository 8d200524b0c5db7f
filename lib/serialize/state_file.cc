#include "lib/serialize/state_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <array>
#include <bit>
#include <fstream>

namespace tsonnx::serialize {
namespace {

constexpr std::string_view kHeaderStart = R"({"__metadata__":{"producer":"tsonnx"})";

std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const bool is_plain = letter != '"' && letter != '\\' && !absl::ascii_iscntrl(letter);
    quoted += is_plain ? std::string(1, letter) : absl::StrFormat("\\u%04x", letter);
  }
  return quoted + '"';
}

}  // namespace

std::filesystem::path StatePath(const std::filesystem::path& model) { return model.string() + ".state.safetensors"; }

std::string SafetensorsName(ir::DType dtype) {
  if (dtype == ir::DType::kBool) return "BOOL";
  const char* kind = dtype == ir::DType::kBFloat16 ? "BF"
                     : ir::IsFloating(dtype)       ? "F"
                     : ir::IsUnsigned(dtype)       ? "U"
                                                   : "I";
  return absl::StrCat(kind, 8 * ir::ByteSize(dtype));
}

// The format: the length of a JSON header, the header, and then the elements with no gap between them.
BytePlan PlanStateFile(const std::map<std::string, ir::TensorData>& tensors) {
  std::string header(kHeaderStart);
  BytePlan elements;
  for (const int width : {8, 4, 2, 1}) {  // so that each is aligned
    for (const auto& [name, data] : tensors) {
      if (ir::ByteSize(data.dtype()) != width) continue;
      absl::StrAppendFormat(&header, R"(,%s:{"dtype":"%s","shape":[%s],"data_offsets":[%d,%d]})", Quoted(name),
                            SafetensorsName(data.dtype()), absl::StrJoin(data.shape(), ","), elements.size(),
                            elements.size() + data.byte_size());
      elements.Append(Payload(data));
    }
  }
  header += '}';
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const auto length = std::bit_cast<std::array<char, 8>>(uint64_t{header.size()});
  BytePlan file;
  file.Append(std::string(length.begin(), length.end()) + header);
  file.Append(std::move(elements));
  return file;
}

bool IsOurStateFile(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  std::string start(sizeof(uint64_t) + kHeaderStart.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.ends_with(kHeaderStart);
}

}  // namespace tsonnx::serialize
