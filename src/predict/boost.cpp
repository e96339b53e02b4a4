#include "predict/boost.h"

#include <xgboost/c_api.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/library.h"
#include "base/text.h"

namespace jobfit::predict {
namespace {

using Json = nlohmann::json;
using Handle = std::unique_ptr<void, int (*)(void*)>;

/// Only training needs it, and loading it takes a good part of the time of a submission.
const Library& xgboost() {
  static const Library kLibrary(JOBFIT_XGBOOST);
  return kLibrary;
}

#define XGBOOST(function) xgboost().find<decltype(&(function))>(#function)

Status checked(int code) {
  return code == 0 ? Status() : fail("XGBoost failed: {}", XGBOOST(XGBGetLastError)());
}

Result<Handle> matrix_of(const Examples& examples) {
  const size_t count = examples.answers.size();
  DMatrixHandle created = nullptr;
  TRY(checked(XGBOOST(XGDMatrixCreateFromMat_omp)(examples.rows.data(), count,
                                                  examples.rows.size() / count, NAN, &created, 1)));
  Handle matrix(created, XGBOOST(XGDMatrixFree));
  TRY(checked(XGBOOST(XGDMatrixSetFloatInfo)(created, "label", examples.answers.data(), count)));
  TRY(checked(XGBOOST(XGDMatrixSetFloatInfo)(created, "weight", examples.weights.data(), count)));
  TRY(checked(
      XGBOOST(XGDMatrixSetFloatInfo)(created, "base_margin", examples.guesses.data(), count)));
  return matrix;
}

std::vector<std::pair<const char*, std::string>> parameters(const Examples& examples,
                                                            const Boosting& settings) {
  std::vector<std::string> directions(examples.fixed, "0");
  directions.resize(examples.fixed + examples.anchors + examples.tables,
                    settings.monotone ? "-1" : "0");
  return {{"objective", "binary:logistic"},
          {"tree_method", "hist"},
          {"nthread", "1"},
          {"verbosity", "0"},
          {"max_bin", "96"},
          {"max_depth", std::to_string(settings.depth)},
          {"eta", fmt::format("{}", settings.learning_rate)},
          {"lambda", fmt::format("{}", settings.shrinkage)},
          {"min_child_weight", fmt::format("{}", settings.least_leaf)},
          {"max_delta_step", "2"},
          {"colsample_bynode", "0.3"},
          {"seed", "1"},
          {"monotone_constraints", "(" + join(directions, ",") + ")"}};
}

void add_tree(const Json& tree, const Examples& examples, Forest& forest) {
  const auto root = static_cast<uint32_t>(forest.nodes.size());
  forest.roots.push_back(root);
  // XGBoost's number for each node, in the order that they are laid out here.
  std::vector<size_t> order = {0};
  for (size_t next = 0; next < order.size(); ++next) {
    const size_t id = order[next];
    Forest::Node& node = forest.nodes.emplace_back();
    node.value = tree.at("split_conditions").at(id).get<float>();
    if (tree.at("left_children").at(id) < 0) {
      continue;
    }
    auto feature = tree.at("split_indices").at(id).get<size_t>();
    node.group = Forest::Group::kFixed;
    if (feature >= examples.fixed + examples.anchors) {
      node.group = Forest::Group::kTable;
      feature -= examples.fixed + examples.anchors;
    } else if (feature >= examples.fixed) {
      node.group = Forest::Group::kAnchor;
      feature -= examples.fixed;
    }
    node.feature = static_cast<uint16_t>(feature);
    const Json& missing_left = tree.at("default_left").at(id);
    node.missing_goes_left = missing_left == 1 || missing_left == true;
    node.left = root + static_cast<uint32_t>(order.size());
    order.push_back(tree.at("left_children").at(id).get<size_t>());
    order.push_back(tree.at("right_children").at(id).get<size_t>());
  }
}

}  // namespace

void Examples::add(const Features& features, size_t place, float guess, bool answer, float weight) {
  fixed = features.fixed.size() - (with_traits ? 0 : kTraitFeatures);
  anchors = features.anchors.size();
  tables = features.table_count();
  features.append_row(place, fixed, rows);
  guesses.push_back(logit(guess));
  answers.push_back(answer ? 1 : 0);
  weights.push_back(weight);
}

Result<Forest> boost(const Examples& examples, const Boosting& settings) {
  // The latest to be added of the functions that are used.
  if (XGBOOST(XGBoosterSaveModelToBuffer) == nullptr) {
    return fail("training needs {}, of XGBoost 1.6 or later, which cannot be loaded",
                JOBFIT_XGBOOST);
  }
  TRY_ASSIGN(const Handle matrix, matrix_of(examples));
  DMatrixHandle data = matrix.get();
  BoosterHandle created = nullptr;
  TRY(checked(XGBOOST(XGBoosterCreate)(&data, 1, &created)));
  const Handle booster(created, XGBOOST(XGBoosterFree));
  for (const auto& [name, value] : parameters(examples, settings)) {
    TRY(checked(XGBOOST(XGBoosterSetParam)(created, name, value.c_str())));
  }
  for (int round = 0; round < settings.trees; ++round) {
    TRY(checked(XGBOOST(XGBoosterUpdateOneIter)(created, round, data)));
  }
  bst_ulong length = 0;
  const char* text = nullptr;
  TRY(checked(
      XGBOOST(XGBoosterSaveModelToBuffer)(created, R"({"format": "json"})", &length, &text)));
  Forest forest;
  try {
    const Json saved = Json::parse(text, text + length);
    for (const Json& tree : saved.at("learner").at("gradient_booster").at("model").at("trees")) {
      add_tree(tree, examples, forest);
    }
  } catch (const Json::exception& error) {
    return fail("this version of XGBoost saves trees in an unknown form: {}", error.what());
  }
  return forest;
}

}  // namespace jobfit::predict
