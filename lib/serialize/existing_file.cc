#include "lib/serialize/existing_file.h"

#include <fcntl.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string_view>
#include <system_error>

#include "lib/serialize/atomic_file.h"

namespace tsonnx::serialize {
namespace {

namespace fs = std::filesystem;
namespace protobuf = google::protobuf;
using Wire = protobuf::internal::WireFormatLite;

// Looks through a message of this type and all that it nests. Gives up at the first thing that is not protobuf.
bool FindLocations(protobuf::io::CodedInputStream& input, const protobuf::Descriptor& type,
                   std::set<std::string>& found) {
  while (const uint32_t tag = input.ReadTag()) {
    const protobuf::FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    if (field == nullptr || field->message_type() == nullptr) {
      if (!Wire::SkipField(&input, tag)) return false;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size)) return false;
    const auto [limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(size);
    if (field->name() == "external_data") {
      onnx::StringStringEntryProto entry;
      if (!entry.ParseFromCodedStream(&input)) return false;
      if (entry.key() == "location") found.insert(fs::path(entry.value()).lexically_normal());
    } else if (depth_left < 0 || !FindLocations(input, *field->message_type(), found)) {
      return false;
    }
    input.PopLimit(limit);
    input.DecrementRecursionDepth();
  }
  return true;
}

}  // namespace

// The signs are long enough that a file of bare weights does not show them by chance.
bool IsArchiveOrCheckpoint(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) return false;
  std::array<char, 512> bytes{};
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), bytes.size());
  file.clear();
  const int last = file.seekg(-1, std::ios::end).get();
  const std::string_view head(bytes.data(), bytes.size());
  uint64_t header_size = 0;
  std::memcpy(&header_size, bytes.data(), sizeof header_size);

  const bool is_zip = head.starts_with("PK\x03\x04");
  const bool is_flatbuffer = head.substr(4).starts_with("PTMF");
  const bool is_safetensors = head.substr(8).starts_with("{\"") && header_size < size;
  const bool is_pickle = head[0] == '\x80' && head[1] >= 2 && head[1] <= 5 && last == '.';
  // Before it wrote zip files, torch.save began with a pickled magic number, and at first it wrote tar files.
  const bool is_old_checkpoint =
      head.substr(0, 32).find("\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8") != std::string_view::npos ||
      head.substr(0, 32).find("119547037146038801333356") != std::string_view::npos ||
      head.substr(257).starts_with("ustar");
  return is_zip || is_flatbuffer || is_safetensors || is_pickle || is_old_checkpoint;
}

std::set<std::string> DataFilesOf(const fs::path& model) {
  std::set<std::string> found;
  if (std::error_code error; !fs::is_regular_file(model, error)) return found;
  const int descriptor = open(model.c_str(), O_RDONLY | O_CLOEXEC);
  CheckWrite(descriptor >= 0, model);
  protobuf::io::FileInputStream file(descriptor);
  file.SetCloseOnDelete(true);
  protobuf::io::CodedInputStream input(&file);
  FindLocations(input, *onnx::ModelProto::descriptor(), found);
  errno = file.GetErrno();
  CheckWrite(errno == 0, model);
  return found;
}

}  // namespace tsonnx::serialize
