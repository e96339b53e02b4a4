#include "store/location.h"

#include "base/text.h"
#include "store/postgres.h"
#include "store/sqlite.h"

namespace jobfit::store {
namespace {

constexpr std::string_view kMark = "://";
constexpr size_t kNowhere = std::string_view::npos;

/// Otherwise a piece of the password may be taken for a host or a database, and so be printed.
bool login_is_plain(std::string_view url) {
  url.remove_prefix(url.find(kMark) + kMark.size());
  return url.find('@') == kNowhere || url.rfind('@') == url.find_first_of("@/?");
}

}  // namespace

bool is_url(std::string_view location) {
  return location.find(kMark) != kNowhere;
}

std::string shown(std::string_view location) {
  if (!is_url(location)) {
    return printable(location);
  }
  std::string text(location.substr(0, location.find(kMark) + kMark.size()));
  if (!login_is_plain(location)) {
    return printable(text + "...");
  }
  std::string_view rest = location.substr(text.size());
  if (rest.find('@') != kNowhere) {
    std::string_view login = take_until(rest, '@');
    text.append(take_until(login, ':')).append("@");
  }
  text += take_until(rest, '?');
  for (char joint = '?'; const std::string_view option : split(rest, '&')) {
    const std::string_view key = option.substr(0, option.find('='));
    if (key == "host" || key == "port" || key == "dbname" || key == "user") {
      text.append(1, std::exchange(joint, '&')).append(option);
    }
  }
  return printable(text);
}

Result<std::unique_ptr<Database>> open_database(const std::string& location, Millis patience) {
  if (!is_url(location)) {
    return open_sqlite(location, patience);
  }
  if (!location.starts_with("postgresql://") && !location.starts_with("postgres://")) {
    return misuse("a store is a SQLite file or a postgresql:// URL, and cannot be a {} URL",
                  quote(location.substr(0, location.find(kMark))));
  }
  if (!login_is_plain(location)) {
    return misuse(
        "the store's URL is unclear: within a name or a password, write @ as %40, / as %2F and ? "
        "as %3F");
  }
  return open_postgres(location, patience);
}

}  // namespace jobfit::store
