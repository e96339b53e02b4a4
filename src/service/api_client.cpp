#include "service/api_client.h"

#include <thread>

#include "base/process.h"
#include "base/text.h"
#include "net/munge.h"
#include "service/api.h"
#include "service/identity.h"

namespace jobfit::service {

Result<store::Store> open_store(const Settings& settings, store::Store::IfAbsent if_absent,
                                Millis patience) {
  if (settings.db.empty()) {
    return misuse(
        "the store has no place, as when there is no home folder: name a file with --db or "
        "JOBFIT_DB");
  }
  return store::Store::open(settings.db, if_absent, patience);
}

Result<Api> Api::open(const Settings& settings, store::Store::IfAbsent if_absent, Millis patience) {
  Api api(settings);
  api.patience_ = patience;
  if (settings.server.empty()) {
    TRY_ASSIGN(store::Store store, open_store(settings, if_absent, patience));
    api.store_.emplace(std::move(store));
  } else {
    TRY_ASSIGN(api.client_, net::Client::open({settings.server, settings.ca_file, patience}));
  }
  return api;
}

Status Api::authorise(net::Request& request) const {
  std::string token = settings_.token;
  if (token.empty() && !settings_.token_file.empty()) {
    TRY_ASSIGN(token, read_file(settings_.token_file, kKiB).within("token_file"));
  }
  if (token = trim(token); !token.empty()) {
    request.headers["authorization"] = "Bearer " + printable(token);
    return {};
  }
  const auto credential = net::munge_credential(kUserPayload, settings_.munge_socket);
  if (!credential.ok()) {
    return fail(
        "cannot prove who you are to the server ({}): set JOBFIT_TOKEN to a token from "
        "jobfit token create",
        credential.error().message);
  }
  request.headers["authorization"] = "MUNGE " + *credential;
  return {};
}

Result<net::Response> Api::send_in_process(const net::Request& request) {
  // Whoever can open the store can read all of it anyway.
  const Caller caller{
      .name = clean_text(current_user()), .role = Role::kAdmin, .proof = std::string(kLocalProof)};
  TRY_ASSIGN(const Match match, find_route(request));
  TRY(check_request(*match.route, caller, request));
  if (!match.route->needs_transaction()) {
    return answer(match, *store_, settings_, caller, request);
  }
  TRY_ASSIGN(auto transaction,
             store::Transaction::begin(store_->database(), store::Access::kWrite));
  TRY_ASSIGN(net::Response response, answer(match, *store_, settings_, caller, request));
  TRY(transaction.commit());
  return response;
}

Result<net::Response> Api::send(net::Request request) {
  if (store_) {
    TRY_ASSIGN(net::Response response, send_in_process(request));
    return response.status == 200 ? Result<net::Response>(std::move(response)) : error_in(response);
  }
  if (!request.body.empty()) {
    request.headers.emplace("content-type", "application/json");
  }
  // A server that is busy has done nothing, and says when to come back.
  const Deadline deadline = deadline_in(std::min<Millis>(patience_, Seconds(20)));
  while (true) {
    TRY(authorise(request));
    TRY_ASSIGN(net::Response response, client_->send(request));
    if (response.status == 200) {
      return response;
    }
    const Error error = error_in(response);
    const Seconds pause(
        std::clamp<int64_t>(parse_integer(response.headers["retry-after"]).value_or(1), 1, 60));
    if (error.cause != Cause::kBusy || deadline_in(pause) > deadline) {
      return error;
    }
    std::this_thread::sleep_for(pause);
  }
}

Result<std::string> Api::get(std::string path, net::Query query) {
  TRY_ASSIGN(net::Response response, send({.path = std::move(path), .query = std::move(query)}));
  return std::move(response.body);
}

Status Api::stream(net::Request request, const std::function<Status(std::string_view)>& take) {
  if (!client_) {
    return misuse("only a server gives a stream");
  }
  TRY(authorise(request));
  TRY_ASSIGN(const net::Response response, client_->stream(request, take));
  return response.status == 200 ? Status() : error_in(response);
}

}  // namespace jobfit::service
