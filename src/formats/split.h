#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Each function replaces the contents of `cells` with views into its text.
namespace jobfit::formats {

/// Splits at every delimiter. The cells are not trimmed.
void split_plain(std::string_view line, std::string_view delimiter,
                 std::vector<std::string_view>& cells);

/// Cuts a line of sacct's table, in which one space follows each column. The cells are trimmed.
/// False if text stands where those spaces should.
bool split_fixed(std::string_view line, std::span<const size_t> widths,
                 std::vector<std::string_view>& cells);

/// A line of a table as sacct wrote it, before a terminal or a web page passed it on: without
/// colour codes, and with plain spaces for no-break ones. It may point into `storage`.
std::string_view unstyled(std::string_view line, std::string& storage);

enum class Quoted { kWhole, kQuoteOpen, kMalformed };

/// Splits as CSV does, and trims what is outside quotes. The cells point into `storage`.
Quoted split_quoted(std::string_view text, std::string_view delimiter, std::string& storage,
                    std::vector<std::string_view>& cells);

}  // namespace jobfit::formats
