#include "net/client.h"

#include "net/connection.h"

namespace jobfit::net {

struct Client::State {
  Connection connection;
};

Client::Client(std::unique_ptr<State> state) : state_(std::move(state)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result<Client> Client::open(const ClientOptions& options) {
  TRY_ASSIGN(Connection connection, Connection::open(options));
  return Client(std::make_unique<State>(State{std::move(connection)}));
}

Result<Response> Client::send(const Request& request) {
  return state_->connection.ask(request, nullptr);
}

Result<Response> Client::stream(const Request& request,
                                const std::function<Status(std::string_view)>& take) {
  return state_->connection.ask(request, &take);
}

}  // namespace jobfit::net
