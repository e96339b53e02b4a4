#pragma once

#include <nlohmann/json.hpp>

#include "service/series.h"
#include "support/expect.h"
#include "support/jobs.h"
#include "support/series.h"
#include "support/test_store.h"

namespace jobfit {

class Series : public testing::Test, public TestStore {
 protected:
  void SetUp() override {
    if (!IsSkipped()) {
      store_.emplace(must(store::Store::open(location(), store::Store::IfAbsent::kCreate)));
    }
  }

  store::Store& store() { return store_.value(); }

  /// Commits even after an error, as a server does for the other requests of its transaction.
  Status take(const Batch& batch) {
    auto transaction = must(store::Transaction::begin(store().database(), store::Access::kWrite));
    Status status = service::ingest(store(), batch);
    must(transaction.commit());
    return status;
  }

  /// Each chunk in a request of its own.
  void push(const Batch& chunks) {
    for (const Chunk& chunk : chunks) {
      must(take({chunk}));
    }
    while (must(service::join_series(store())) > 0) {
    }
  }

  void sync(Job job) {
    store_jobs(store(), {std::move(job)});
    must(service::join_waiting_series(store()));
  }

  Usage usage(std::string_view id = "7", size_t attempt = 0) {
    return must(store().find(id)).at(attempt).job.usage;
  }

  int64_t rows(const std::string& table) {
    return must(store().database().integer("SELECT count(*) FROM series_" + table)).value();
  }

  Result<net::Response> ask(const std::string& id, const net::Query& query = {},
                            const service::Caller& caller = {"root", service::Role::kAdmin}) {
    return service::series_route({store(), {}, caller, {.query = query}, id});
  }

  nlohmann::json document(const std::string& id = "7", const net::Query& query = {}) {
    return nlohmann::json::parse(must(ask(id, query)).body);
  }

 private:
  std::optional<store::Store> store_;
};

}  // namespace jobfit
