#include "plan/models.hpp"

#include "metadata/json_number.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace clcl::plan {
namespace {

constexpr int model_version = 1;

/// What a tree may refer to.
struct Vocabulary {
  const char *tree;
  std::vector<Feature> features;
  const char *class_below_one;
  const char *other_class;
};

Models::Node read_node(const nlohmann::json &nodes, std::size_t index, const Vocabulary &words) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds)
      throw std::invalid_argument(
          fmt::format("node {} of the {} tree {}", index, words.tree, problem));
  };
  const nlohmann::json &node = nodes.at(index);
  if (!node.contains("feature")) {
    const double ratio = node.at("ratio");
    require(ratio > 0, "has a ratio that is not positive");
    require(node.at("class") == (ratio < 1 ? words.class_below_one : words.other_class),
            "has a class that contradicts its ratio");
    return {.ratio = ratio};
  }
  const std::string name = node.at("feature");
  const auto feature = std::ranges::find(words.features, name, &Feature::name);
  require(feature != words.features.end(), fmt::format("tests the unknown feature '{}'", name));
  const auto child = [&](const char *key) {
    const nlohmann::json &number = node.at(key);
    require(number.is_number_unsigned() && number.get<std::size_t>() < nodes.size(),
            "has a child that does not exist");
    require(number.get<std::size_t>() > index, "has a child that does not come after it");
    return number.get<std::size_t>();
  };
  return {feature - words.features.begin(), node.at("threshold"), child("at_most"), child("above")};
}

std::vector<Models::Node> read_tree(const nlohmann::json &file, const Vocabulary &words) {
  const nlohmann::json &nodes = file.at(words.tree).at("nodes");
  if (nodes.empty())
    throw std::invalid_argument(fmt::format("the {} tree has no nodes", words.tree));
  std::vector<Models::Node> tree(nodes.size());
  for (std::size_t i = 0; i < tree.size(); ++i) tree[i] = read_node(nodes, i, words);
  return tree;
}

Mix read_mix(const nlohmann::json &mix) {
  const auto counts = [](const nlohmann::json &number) {
    return number.is_number_unsigned() && number > 0U && number <= UINT32_MAX;
  };
  if (mix.size() != 2 || !counts(mix.at(0)) || !counts(mix.at(1)) || mix[0] >= mix[1])
    throw std::invalid_argument("a mix is not [FIRST, PERIOD] with 0 < FIRST < PERIOD");
  return {mix[0], mix[1]};
}

double leaf_ratio(const std::vector<Models::Node> &tree, const std::vector<Feature> &features) {
  const Models::Node *node = tree.data();
  while (node->feature)
    node = &tree[features[*node->feature].value <= node->threshold ? node->at_most : node->above];
  return node->ratio;
}

} // namespace

Models::Models(std::string_view json) try {
  const auto file = nlohmann::json::parse(json);
  if (const int version = metadata::whole_number<int>(file.at("version"), "version");
      version != model_version)
    throw std::invalid_argument(
        fmt::format("it has version {}, but this clcl reads version {}", version, model_version));
  const metadata::Kernel kernel;
  const JobFacts any{kernel};
  affinity_ = read_tree(file, {"affinity", affinity_features(any), "cpu", "gpu"});
  fusion_ = read_tree(file, {"fusion", fusion_features(any, any, {}), "fuse", "separate"});
  for (const nlohmann::json &mix : file.at("fusion").at("mixes")) mixes_.push_back(read_mix(mix));
} catch (const nlohmann::json::exception &error) {
  throw std::invalid_argument(error.what());
}

double Models::cpu_over_gpu(const JobFacts &job) const {
  return leaf_ratio(affinity_, affinity_features(job));
}

std::optional<Mix> Models::fusion(const JobFacts &first, const JobFacts &second) const {
  std::optional<Mix> best;
  double least = 1;
  for (const Mix mix : mixes_)
    if (const double ratio = leaf_ratio(fusion_, fusion_features(first, second, mix));
        ratio < least) {
      least = ratio;
      best = mix;
    }
  return best;
}

} // namespace clcl::plan
