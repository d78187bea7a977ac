#include "sim/base/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "sim/base/error.hpp"

namespace latecomer {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string last_error() { return std::generic_category().message(errno); }

bool write_all(const File& file, std::string_view content) {
  return file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
         std::fflush(file.get()) == 0;
}

}  // namespace

std::string read_file(const std::string& path, std::size_t max_bytes) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) refuse("cannot read {}: {}", path, last_error());
  std::string content;
  std::string block(1 << 16, '\0');
  while (std::feof(file.get()) == 0) {
    content.append(block, 0, std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) refuse("cannot read {}: {}", path, last_error());
    if (content.size() > max_bytes) refuse("{} is larger than the limit of {} MB", path, max_bytes / 1'000'000);
  }
  return content;
}

void check_output(const std::string& path, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  for (const std::string& input : inputs) {
    if (fs::equivalent(path, input, ignored)) refuse("{} is an input; choose another name for the output", path);
  }
  // The room is for the ending of the file that is written first.
  constexpr std::size_t max_name_bytes = 255 - 16;
  if (fs::path(path).filename().native().size() > max_name_bytes) refuse("cannot write {}: its name is too long", path);
  if (path.empty() || fs::is_directory(path, ignored)) refuse("cannot write \"{}\": it names no file", path);
  const fs::path folder = fs::absolute(path, ignored).parent_path();
  if (!fs::is_directory(folder, ignored)) refuse("cannot write {}: its folder does not exist", path);
  // A file is replaced by way of its folder, which would get round its being read-only.
  const bool exists = fs::exists(path, ignored);
  const bool is_replaced = !exists || fs::is_regular_file(path, ignored);
  const fs::path place = exists ? fs::canonical(path, ignored).parent_path() : folder;
  if ((exists && access(path.c_str(), W_OK) != 0) || (is_replaced && access(place.c_str(), W_OK) != 0))
    refuse("cannot write {}: {}", path, last_error());
}

void write_file(const std::string& path, std::string_view content, const std::vector<std::string>& inputs) {
  check_output(path, inputs);
  std::error_code ignored;
  const fs::file_status existing = fs::status(path, ignored);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    // A pipe or a device is written to, not replaced.
    if (!write_all(File(std::fopen(path.c_str(), "wb")), content)) refuse("cannot write {}: {}", path, last_error());
    return;
  }
  const std::string target = fs::exists(existing) ? fs::canonical(path).string() : path;
  const std::string partial = text("{}.{}.partial", target, getpid());
  const File file(std::fopen(partial.c_str(), "wbx"));
  if (file && fs::exists(existing)) fs::permissions(partial, existing.permissions(), ignored);
  if (!write_all(file, content) || fsync(fileno(file.get())) != 0 ||
      std::rename(partial.c_str(), target.c_str()) != 0) {
    const std::string cause = last_error();
    if (file) fs::remove(partial, ignored);
    refuse("cannot write {}: {}", path, cause);
  }
}

}  // namespace latecomer
