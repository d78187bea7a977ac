#pragma once

#include <string>

namespace latecomer {

/// The manual's page of settings, in Markdown.
std::string settings_reference();

}  // namespace latecomer
