#include "cli/remote_history.h"

#include "base/text.h"
#include "service/import.h"
#include "service/parameters.h"

namespace jobfit::cli {

Result<int64_t> fetch_history(service::Api& api, const JobFilter& filter,
                              const std::function<Status(std::string_view)>& take) {
  int64_t jobs = 0;
  for (std::string cursor = "0"; !cursor.empty();) {
    net::Request request{.path = "/api/v1/export", .query = service::query_of(filter)};
    request.query.emplace("cursor", cursor);
    TRY_ASSIGN(net::Response page, api.send(std::move(request)));
    TRY(take(page.body));
    jobs += parse_integer(page.headers["jobfit-jobs"]).value_or(0);
    cursor = page.headers["jobfit-next-cursor"];
  }
  return jobs;
}

Result<store::Store> copy_history(service::Api& api, const JobFilter& filter) {
  TRY_ASSIGN(store::Store store, store::Store::open(":memory:", store::Store::IfAbsent::kCreate));
  TRY_ASSIGN(const File file, File::scratch());
  TRY_ASSIGN(const int64_t jobs,
             fetch_history(api, filter, [&](std::string_view page) { return file.write(page); }));
  if (jobs > 0) {
    TRY(service::import_file(store, fmt::format("/proc/self/fd/{}", file.descriptor()), {},
                             [](std::optional<double>) {})
            .read);
  }
  return store;
}

}  // namespace jobfit::cli
