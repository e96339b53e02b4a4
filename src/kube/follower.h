#pragma once

#include <variant>

#include "kube/attempts.h"

namespace jobfit::kube {

/// Between its beginning and its end come all the pods that there are.
struct Listing {
  /// Empty for all.
  std::string name_space;
  bool ended = false;
};

/// An error here is of one pod, which is left out.
using News = std::variant<PodView, Listing, Error>;

/// Lists and watches the batch pods of one namespace, or of all.
class Follower {
 public:
  using Tell = std::function<Status(News&&)>;

  Follower(const ApiOptions& options, std::string name_space, Tell tell)
      : api_(options),
        owners_(options),
        name_space_(std::move(name_space)),
        tell_(std::move(tell)) {}

  Status list();
  /// Goes on through every failure until the options' `stop` is set. `report` hears of each
  /// failure, and of each sign that all is well.
  void follow(const std::function<void(const Status&)>& report);

 private:
  Status take(const nlohmann::json& pod, bool deleted);

  Api api_;
  Owners owners_;
  std::string name_space_;
  Tell tell_;
  /// Empty while a list is due.
  std::string version_;
};

}  // namespace jobfit::kube
