// Users' text in bobbin's own messages.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace bobbin {

// `text` with control characters (C1 too) and bytes that are not UTF-8 written as \n, \r, \t or
// \xNN, so that it can neither steer a terminal nor start a line of its own.
std::string printable(std::string_view text);

// The choice of which `word` is most likely a misspelling, or empty if none is close.
std::string_view nearest_word(std::string_view word, std::span<const std::string_view> choices);

}  // namespace bobbin
