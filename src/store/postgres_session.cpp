#include "store/postgres_session.h"

#include <algorithm>
#include <array>
#include <climits>

#include "base/text.h"
#include "store/location.h"
#include "store/row_queue.h"

namespace jobfit::store::postgres {
namespace {

constexpr int kBinary = 1;
constexpr size_t kMostPrepared = 256;

// - The keepalives make the server drop a client that has vanished, and its locks with it.
// - The store's statements are written for their indexes. A plan that was made while a table was
//   small would otherwise go on scanning it as it grows.
// - A stricter synchronous_commit, for standbys, is left as it is.
constexpr std::string_view kSetUp = R"(
  SET lock_timeout = {};
  SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
  SET enable_seqscan = off; SET jit = off;
  SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off')";

std::string first_line(std::string_view text) {
  return printable(take_until(text, '\n'));
}

}  // namespace

struct Session::Row {
  Reply reply{nullptr, nullptr};
  std::vector<std::string> room;
  std::vector<Value> values;
};

struct Session::Reading {
  RowQueue set_aside;
  Status outcome;
};

Result<std::unique_ptr<Session>> Session::open(const std::string& url, Millis patience) {
  TRY(libpq());
  const Libpq& pq = *libpq();
  PQconninfoOption* parsed = pq.PQconninfoParse(url.c_str(), nullptr);
  if (parsed == nullptr) {
    // libpq's own message would quote the URL.
    return misuse(
        "the store's URL is not valid: write postgresql://USER@HOST:PORT/DATABASE?OPTION=VALUE, "
        "with libpq's options, and % as %25");
  }
  pq.PQconninfoFree(parsed);
  const std::string wait = std::to_string(std::max<int64_t>(patience / Seconds(1), 5));
  // The URL outranks what stands before it.
  const std::array keys = {"fallback_application_name",
                           "connect_timeout",
                           "keepalives_idle",
                           "keepalives_interval",
                           "keepalives_count",
                           "tcp_user_timeout",
                           "dbname",
                           "client_encoding",
                           static_cast<const char*>(nullptr)};
  const std::array<const char*, keys.size()> values = {"jobfit", wait.c_str(), "30",        "10",
                                                       "3",      "60000",      url.c_str(), "UTF8"};
  auto session = std::make_unique<Session>(pq, pq.PQconnectdbParams(keys.data(), values.data(), 1),
                                           shown(url));
  if (session->lost()) {
    return fail("cannot connect to the store {}: {}", session->name_,
                first_line(pq.PQerrorMessage(session->connection_)))
        .because(Cause::kBusy);
  }
  pq.PQsetNoticeProcessor(
      session->connection_, [](void*, const char*) {}, nullptr);
  if (const char* found = pq.PQparameterStatus(session->connection_, "server_encoding");
      found != nullptr && !same_letters(found, "UTF8") && !same_letters(found, "SQL_ASCII")) {
    return fail("the store {} has the encoding {}: make one with createdb -E UTF8 -T template0",
                session->name_, printable(found));
  }
  TRY(session->execute(fmt::format(kSetUp, std::clamp<int64_t>(patience.count(), 1, INT_MAX))));
  return session;
}

Session::Session(const Libpq& library, PGconn* connection, std::string name)
    : pq_(library), connection_(connection), name_(std::move(name)) {}

Session::~Session() {
  pq_.PQfinish(connection_);
}

bool Session::lost() const {
  return pq_.PQstatus(connection_) != CONNECTION_OK;
}

Result<std::string> Session::execute(const std::string& statements) {
  set_rows_aside();
  const Reply reply = own(pq_.PQexec(connection_, statements.c_str()));
  const ExecStatusType status = pq_.PQresultStatus(reply.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
    return error_in(reply.get());
  }
  return std::string(pq_.PQcmdStatus(reply.get()));
}

Result<std::string> Session::prepare(std::string_view sql, Values parameters) {
  if (prepared_.size() >= kMostPrepared) {
    TRY(execute("DEALLOCATE ALL"));
    prepared_.clear();
  }
  auto found = prepared_.find(sql);
  Prepared& statement =
      (found != prepared_.end() ? found : prepared_.emplace(sql, Prepared()).first)->second;
  std::vector<Type> types = statement.types;
  types.resize(parameters.size());
  for (size_t place = 0; place < types.size(); ++place) {
    const Type type = type_of(parameters[place]);
    types[place] = type == kNoType ? types[place] : type;
  }
  if (types == statement.types) {
    return statement.name;
  }
  if (!statement.name.empty()) {
    TRY(execute("DEALLOCATE " + statement.name));
    statement = {};
  }
  const std::string name = fmt::format("s{}", ++names_given_);
  std::vector<Type> declared = types;
  std::ranges::replace(declared, kNoType, kText);
  const Reply reply =
      own(pq_.PQprepare(connection_, name.c_str(), number_parameters(sql, types).c_str(),
                        static_cast<int>(declared.size()), declared.data()));
  if (pq_.PQresultStatus(reply.get()) != PGRES_COMMAND_OK) {
    return error_in(reply.get());
  }
  statement = {name, std::move(types)};
  return name;
}

Status Session::send(std::string_view sql, Values parameters) {
  if (parameters.empty()) {
    const int sent = pq_.PQsendQueryParams(connection_, std::string(sql).c_str(), 0, nullptr,
                                           nullptr, nullptr, nullptr, kBinary);
    return sent != 0 ? Status() : error_in(nullptr);
  }
  TRY_ASSIGN(const std::string name, prepare(sql, parameters));
  const size_t count = parameters.size();
  std::vector<std::string> room(count);
  std::vector<const char*> data(count);
  std::vector<int> sizes(count);
  const std::vector<int> formats(count, kBinary);
  for (size_t place = 0; place < count; ++place) {
    const std::string_view bytes = encode(parameters[place], room[place]);
    if (type_of(parameters[place]) != kNoType) {
      data[place] = bytes.empty() ? "" : bytes.data();
      sizes[place] = static_cast<int>(bytes.size());
    }
  }
  const int sent = pq_.PQsendQueryPrepared(connection_, name.c_str(), static_cast<int>(count),
                                           data.data(), sizes.data(), formats.data(), kBinary);
  return sent != 0 ? Status() : error_in(nullptr);
}

Result<bool> Session::receive(Row& row) {
  row.reply = own(pq_.PQgetResult(connection_));
  const PGresult* reply = row.reply.get();
  if (const ExecStatusType status = pq_.PQresultStatus(reply); status != PGRES_SINGLE_TUPLE) {
    discard_rows();
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      return error_in(reply);
    }
    return false;
  }
  const int columns = pq_.PQnfields(reply);
  row.room.resize(columns);
  row.values.assign(columns, {});
  for (int place = 0; place < columns; ++place) {
    if (pq_.PQgetisnull(reply, 0, place) == 0) {
      const std::string_view bytes(pq_.PQgetvalue(reply, 0, place),
                                   pq_.PQgetlength(reply, 0, place));
      TRY_ASSIGN(row.values[place], decode(pq_.PQftype(reply, place), bytes, row.room[place]));
    }
  }
  return true;
}

void Session::discard_rows() {
  reading_ = nullptr;
  while (own(pq_.PQgetResult(connection_)) != nullptr) {
  }
}

void Session::set_rows_aside() {
  Reading* const reading = reading_;
  for (Row row; reading_ != nullptr;) {
    const Result<bool> more = receive(row);
    if (!more.ok()) {
      reading->outcome = more.error();
    } else if (*more) {
      reading->outcome = reading->set_aside.push(row.values);
    }
    if (!reading->outcome.ok()) {
      discard_rows();
    }
  }
}

Status Session::query(std::string_view sql, Values parameters, const RowVisitor& visit) {
  set_rows_aside();
  TRY(send(sql, parameters));
  pq_.PQsetSingleRowMode(connection_);
  Reading reading;
  reading_ = &reading;
  // However the visitor leaves, the connection must be ready for the next statement.
  const auto finish = [this](const Reading* ours) {
    if (reading_ == ours) {
      discard_rows();
    }
  };
  const std::unique_ptr<Reading, decltype(finish)> guard(&reading, finish);
  for (Row row;;) {
    TRY(reading.outcome);
    TRY_ASSIGN(const bool more,
               reading_ == &reading ? receive(row) : reading.set_aside.pop(row.values));
    if (!more) {
      return {};
    }
    TRY(visit ? visit(row.values) : Status());
  }
}

Error Session::error_in(const PGresult* reply) const {
  const auto field = [&](int code) {
    const char* text = reply != nullptr ? pq_.PQresultErrorField(reply, code) : nullptr;
    return std::string_view(text != nullptr ? text : "");
  };
  const std::string_view state = field(PG_DIAG_SQLSTATE);
  const std::string reason =
      first_line(state.empty() ? pq_.PQerrorMessage(connection_) : field(PG_DIAG_MESSAGE_PRIMARY));
  if (lost()) {
    return fail("the connection to the store {} was lost: {}", name_, reason).because(Cause::kBusy);
  }
  // A lock's time-out; a deadlock or a stale snapshot.
  if (state == "55P03" || state.starts_with("40")) {
    return fail("the store {} is locked by another process; try again when it is done", name_)
        .because(Cause::kBusy);
  }
  // The server's own words for a full disk may be only that a write was short.
  if (state == "53100") {
    return fail("no space is left for the store {}: {}", name_, reason).because(Cause::kBusy);
  }
  // Short of memory or connections; cancelled or shutting down.
  const bool passing = state.starts_with("53") || state.starts_with("57");
  return fail("the store {}: {}", name_, reason).because(passing ? Cause::kBusy : Cause::kOther);
}

}  // namespace jobfit::store::postgres
