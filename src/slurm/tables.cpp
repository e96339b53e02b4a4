#include "slurm/tables.h"

#include <algorithm>

#include "base/text.h"
#include "formats/cells.h"

namespace jobfit::slurm {

Result<Words> known_sacct_columns(const Client& client, std::span<const std::string_view> wanted) {
  TRY_ASSIGN(const std::string output, client.run({"sacct", "--helpformat"}));
  const auto known = split_words(output);
  const auto is_known = [&](std::string_view column) {
    return std::ranges::any_of(known, [&](auto each) { return same_letters(each, column); });
  };
  if (!is_known("JobID")) {
    return fail("sacct --helpformat does not list JobID: {}", quote(output));
  }
  Words columns(wanted.begin(), wanted.end());
  std::erase_if(columns, std::not_fn(is_known));
  return columns;
}

Status read_sacct_rows(const Client& client, Words words, const Words& columns,
                       const RowVisitor& visit) {
  const std::string separator = fresh_separator();
  words.insert(words.end(), {"--noheader", "--parsable", "--delimiter=" + separator,
                             "--format=" + join(columns, ",")});
  RowSplitter splitter(separator, columns.size(), visit);
  TRY(client.stream(words, [&](std::string_view piece) { return splitter.take(piece); }));
  return splitter.finish().within("sacct");
}

Status read_formatted_rows(const Client& client, Words words,
                           std::span<const std::string_view> columns, const RowVisitor& visit) {
  const std::string separator = fresh_separator();
  Words format;
  for (const std::string_view column : columns) {
    format.push_back(fmt::format("{}:{}", column, separator));
  }
  words.insert(words.end(), {"--all", "--noheader", "--Format=" + join(format, ",")});
  RowSplitter splitter(separator, columns.size(), visit);
  TRY(client.stream(words,
                    [&](std::string_view piece) { return splitter.take(piece).within(words[0]); }));
  return splitter.finish().within(words[0]);
}

std::optional<double> quantity_of(std::string_view cell, int64_t bare_unit) {
  std::optional<Bytes> size;
  return formats::Cells().size(cell, bare_unit, size).ok() ? amount(size) : std::nullopt;
}

}  // namespace jobfit::slurm
