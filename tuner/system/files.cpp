#include "tuner/system/files.h"

#include <glib.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <cstring>
#include <fstream>

#include "runtime/error.h"

namespace tilesmith {
namespace {

constexpr size_t max_text_bytes = size_t{64} << 20;

std::string read_bytes(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::array<char, 65536> block{};
  while (stream.read(block.data(), block.size()).gcount() > 0) {
    bytes.append(block.data(), stream.gcount());
    if (bytes.size() > max_text_bytes)
      reject("{}: a text file may be {} MiB at most", file.string(), max_text_bytes >> 20);
  }
  if (!stream.eof()) reject("cannot read {}: {}", file.string(), std::strerror(errno));
  return bytes;
}

}  // namespace

std::vector<std::string> read_lines(const fs::path& file) {
  const std::string bytes = read_bytes(file);
  const auto size = static_cast<int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  const char* marked = ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status);
  // Compatibility normalization turns no-break spaces and full-width digits into plain ones.
  icu::UnicodeString text = icu::Normalizer2::getNFKCInstance(status)->normalize(
      icu::UnicodeString(bytes.data(), size, marked == nullptr ? "UTF-8" : marked), status);
  if (text.indexOf(u'\0') >= 0)
    reject("{} is not a text file in UTF-8, or with a byte-order mark", file.string());

  std::string utf8;
  text.toUTF8String(utf8);
  std::vector<std::string> lines(1);
  for (size_t i = 0; i < utf8.size(); ++i) {
    if (utf8.compare(i, 3, "\uFEFF") == 0) {
      i += 2;
    } else if (utf8[i] != '\n' && utf8[i] != '\r') {
      lines.back() += utf8[i];
    } else if (utf8.compare(i, 2, "\r\n") != 0) {
      lines.emplace_back();
    }
  }
  return lines;
}

void write_file(const fs::path& file, std::string_view text) {
  std::ofstream stream(file, std::ios::binary);
  if (!(stream << text << std::flush)) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", file.string(), std::strerror(errno)));
  }
}

std::string content_name(std::string_view content) {
  g_autofree char* digest =
      g_compute_checksum_for_string(G_CHECKSUM_SHA256, content.data(), std::ssize(content));
  return {digest, 24};
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = fs::absolute(parent) / ".tilesmith-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) reject("cannot write in {}: {}", parent.string(), std::strerror(errno));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tilesmith
