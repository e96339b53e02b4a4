#pragma once

#include <libpq-fe.h>

#include "base/result.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define JOBFIT_LIBPQ_FUNCTIONS(X) \
  X(PQclear)                      \
  X(PQcmdStatus)                  \
  X(PQconnectdbParams)            \
  X(PQconninfoFree)               \
  X(PQconninfoParse)              \
  X(PQerrorMessage)               \
  X(PQexec)                       \
  X(PQfinish)                     \
  X(PQftype)                      \
  X(PQgetResult)                  \
  X(PQgetisnull)                  \
  X(PQgetlength)                  \
  X(PQgetvalue)                   \
  X(PQnfields)                    \
  X(PQparameterStatus)            \
  X(PQprepare)                    \
  X(PQresultErrorField)           \
  X(PQresultStatus)               \
  X(PQsendQueryParams)            \
  X(PQsendQueryPrepared)          \
  X(PQsetNoticeProcessor)         \
  X(PQsetSingleRowMode)           \
  X(PQstatus)                     \
  X(PQtransactionStatus)

namespace jobfit::store {

/// libpq needs some twenty other libraries, which would slow every start if it were linked.
struct Libpq {
#define JOBFIT_MEMBER(name) decltype(&::name) name = nullptr;
  JOBFIT_LIBPQ_FUNCTIONS(JOBFIT_MEMBER)
#undef JOBFIT_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses)

/// Loads it at the first call, for good.
const Result<Libpq>& libpq();

}  // namespace jobfit::store
