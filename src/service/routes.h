#pragma once

#include "service/call.h"

// The handlers that service/api.cpp lists.
namespace jobfit::service {

Result<net::Response> jobs_route(const Call& call);
Result<net::Response> job_route(const Call& call);
Result<net::Response> export_route(const Call& call);
Result<net::Response> report_route(const Call& call);
Result<net::Response> sync_route(const Call& call);
Result<net::Response> ingest_route(const Call& call);

Result<net::Response> advice_route(const Call& call);
Result<net::Response> put_submission_route(const Call& call);
Result<net::Response> delete_submission_route(const Call& call);
Result<net::Response> site_route(const Call& call);
Result<net::Response> train_route(const Call& call);

Result<net::Response> me_route(const Call& call);
Result<net::Response> tokens_route(const Call& call);
Result<net::Response> create_token_route(const Call& call);
Result<net::Response> revoke_token_route(const Call& call);
Result<net::Response> audit_route(const Call& call);
Result<net::Response> verify_audit_route(const Call& call);

}  // namespace jobfit::service
