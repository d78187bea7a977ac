#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace latecomer {

/// The whole file. One of more than `max_bytes` is refused.
std::string read_file(const std::string& path, std::size_t max_bytes);

/// Refuses an output that is one of `inputs` or cannot be created. Call it before long work.
void check_output(const std::string& path, const std::vector<std::string>& inputs);

/// Writes the whole file or nothing, and never over one of `inputs`.
void write_file(const std::string& path, std::string_view content, const std::vector<std::string>& inputs);

}  // namespace latecomer
