#include "store/libpq.h"

#include "base/library.h"
#include "base/text.h"

namespace jobfit::store {
namespace {

Error unusable() {
  return fail(
      "a PostgreSQL store needs libpq, which cannot be loaded: {}; install libpq5 (Debian) or "
      "libpq (RHEL)",
      printable(dlerror()));
}

template <class Function>
Status find(const Library& library, const char* name, Function& function) {
  function = library.find<Function>(name);
  return function != nullptr ? Status() : unusable();
}

Result<Libpq> load_libpq() {
  const Library library("libpq.so.5");
  if (!library.is_loaded()) {
    return unusable();
  }
  Libpq functions;
#define JOBFIT_FIND(name) TRY(find(library, #name, functions.name));
  JOBFIT_LIBPQ_FUNCTIONS(JOBFIT_FIND)
#undef JOBFIT_FIND
  return functions;
}

}  // namespace

const Result<Libpq>& libpq() {
  static const Result<Libpq> kLoaded = load_libpq();
  return kLoaded;
}

}  // namespace jobfit::store
