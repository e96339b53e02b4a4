#include "kube/api.h"

#include <algorithm>
#include <thread>

#include "kube/members.h"

namespace jobfit::kube {
namespace {

constexpr int kUnauthorised = 401;
constexpr int kGone = 410;
constexpr int kTooMany = 429;
constexpr int kMostTries = 5;
/// etcd takes objects of 1.5 MiB by default, and their JSON is somewhat larger.
constexpr size_t kMostEventBytes = 32 * kMiB;
constexpr size_t kMostPageBytes = 256 * kMiB;

Error refusal(int64_t code, const Json& status) {
  const Error error = fail(
      "Kubernetes answered {}: {}{}", code, shorten(text_at(status, "message"), 400),
      code == 403 ? "; packaging/kubernetes/server.yaml has the rights that jobfit needs" : "");
  return error.because(code == 403   ? Cause::kForbidden
                       : code == 404 ? Cause::kNotFound
                                     : Cause::kOther);
}

Json parsed(std::string_view text) {
  return Json::parse(text, nullptr, false);
}

Result<Json> object_in(const net::Response& response) {
  Json object = parsed(response.body);
  if (response.status != 200) {
    return refusal(response.status, object);
  }
  if (!member(object, "metadata").is_object()) {
    return fail("the answer is not an object of Kubernetes: {}", quote(response.body));
  }
  return object;
}

/// A server that was restored from a backup may never reach a version that it once gave.
bool must_list_again(int64_t code, const Json& status) {
  return code == kGone ||
         std::ranges::any_of(list_at(member(status, "details"), "causes"), [](const Json& cause) {
           return text_at(cause, "reason") == "ResourceVersionTooLarge";
         });
}

Status take_event(std::string_view line, std::string& version, const Api::Visitor& visit) {
  const Json event = parsed(line);
  const std::string type = text_at(event, "type");
  const Json& object = member(event, "object");
  if (type == "ERROR") {
    const int64_t code = parse_integer(member(object, "code").dump()).value_or(0);
    version = must_list_again(code, object) ? "" : version;
    return refusal(code, object);
  }
  const std::string reached = text_at(member(object, "metadata"), "resourceVersion");
  if (reached.empty()) {
    return fail("a watch sent what is not an event");
  }
  TRY(type == "BOOKMARK" ? Status() : visit(object, type == "DELETED"));
  version = reached;
  return {};
}

}  // namespace

bool Api::pause(Millis length) const {
  const auto stopped = [&] { return options_.stop != nullptr && *options_.stop; };
  for (const Deadline end = deadline_in(length); !stopped() && Deadline::clock::now() < end;) {
    std::this_thread::sleep_for(Millis(50));
  }
  return !stopped();
}

Result<net::Response> Api::ask_once(net::Request request, const net::Connection::Take* take) {
  if (!connection_) {
    TRY_ASSIGN(access_, find_access(options_.kubeconfig, options_.context));
    TRY_ASSIGN(connection_, net::Connection::open({.url = access_.url,
                                                   .timeout = options_.patience,
                                                   .most_response_bytes = kMostPageBytes},
                                                  access_.tls, options_.stop));
  }
  if (!access_.token_file.empty()) {
    TRY_ASSIGN(access_.token, read_file(access_.token_file, kMiB).within("the token"));
  }
  if (!access_.token.empty()) {
    request.headers["authorization"] = fmt::format("Bearer {}", trim(access_.token));
  }
  request.headers["accept"] = "application/json";
  return connection_->ask(request, take);
}

Result<net::Response> Api::ask(const net::Request& request, const net::Connection::Take* take) {
  for (int tries = 1;; ++tries) {
    const bool was_open = connection_.has_value();
    Result<net::Response> response = ask_once(request, take);
    // Credentials or the authority may have been replaced. Mere absence is no reason to run a
    // plugin.
    if (response.ok() ? response->status == kUnauthorised
                      : response.error().cause == Cause::kOther) {
      connection_.reset();
    }
    if (!response.ok() || tries == kMostTries) {
      return response;
    }
    if (response->status == kTooMany) {
      const int64_t wait = parse_integer(response->headers["retry-after"]).value_or(tries);
      if (!pause(Seconds(std::clamp<int64_t>(wait, 1, 60)))) {
        return response;
      }
    } else if (response->status != kUnauthorised || !was_open) {
      return response;
    }
  }
}

Result<Json> Api::get(const std::string& path, const net::Query& query) {
  TRY_ASSIGN(const net::Response response, ask({.path = path, .query = query}, nullptr));
  return object_in(response);
}

Result<std::string> Api::list(const std::string& path, const Visitor& visit) {
  std::string version;
  std::string next;
  for (int expiries = 0;;) {
    net::Query query = {{"limit", std::to_string(options_.page_size)}};
    if (!next.empty()) {
      query.emplace("continue", next);
    }
    TRY_ASSIGN(const net::Response response, ask({.path = path, .query = query}, nullptr));
    if (response.status == kGone && ++expiries < kMostTries) {
      // Its token goes on in a later snapshot, so even a slow reader gets through. The first
      // page's version has then expired too, and the watch will ask for a list that is whole.
      next = text_at(member(parsed(response.body), "metadata"), "continue");
      version = next.empty() ? "" : version;
      continue;
    }
    TRY_ASSIGN(const Json page, object_in(response));
    if (version.empty()) {
      version = text_at(member(page, "metadata"), "resourceVersion");
    }
    if (version.empty() || !page.contains("items")) {
      return fail("the answer to {} is not a list", path);
    }
    for (const Json& item : list_at(page, "items")) {
      TRY(visit(item, false));
    }
    next = text_at(member(page, "metadata"), "continue");
    if (next.empty()) {
      return version;
    }
  }
}

Status Api::watch(const std::string& path, std::string& version, const Visitor& visit) {
  std::string input;
  const net::Connection::Take take = [&](std::string_view piece) -> Status {
    for (size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;
         piece.remove_prefix(end + 1)) {
      const std::string line = std::exchange(input, {}).append(piece.substr(0, end));
      TRY(trim(line).empty() ? Status() : take_event(line, version, visit));
    }
    input += piece;
    return input.size() > kMostEventBytes ? fail("a watch sent an event with no end") : Status();
  };
  // The server ends the watch before our patience does, so that silence means a dead connection.
  const Seconds length = std::max(options_.patience * 4 / 5, Seconds(1));
  const auto response = ask({.path = path,
                             .query = {{"watch", "true"},
                                       {"allowWatchBookmarks", "true"},
                                       {"resourceVersion", version},
                                       {"timeoutSeconds", std::to_string(length.count())}}},
                            &take);
  if (!response.ok()) {
    return version.empty() ? Status() : response.error();
  }
  if (response->status == 200) {
    return {};
  }
  const Json status = parsed(response->body);
  version = must_list_again(response->status, status) ? "" : version;
  return version.empty() ? Status() : refusal(response->status, status);
}

}  // namespace jobfit::kube
