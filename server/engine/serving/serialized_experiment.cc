#include "server/engine/serving/serialized_experiment.h"

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "server/base/status_macros.h"
#include "server/engine/definition/decode_definition.h"
#include "server/engine/serving/statistics_codec.h"

namespace banditd {
namespace {

// This bounds an experiment's memory on a large machine. Cores beyond it share shards.
constexpr unsigned kMaxShards = 64;

}  // namespace

SerializedExperiment SerializedExperiment::From(const Experiment& experiment) {
  return {experiment.definition()->record().SerializeAsString(),
          experiment.statistics().WithCommitted(EncodeStatistics)};
}

absl::StatusOr<ExperimentPtr> SerializedExperiment::Decode() const {
  // A core's number picks its shard, so this counts all of the machine's. With CoreCount(), a
  // process that is confined to cores 2 and 18 would put both on one shard.
  static const unsigned shards = std::clamp(std::thread::hardware_concurrency(), 1U, kMaxShards);
  ASSIGN_OR_RETURN(DefinitionPtr decoded_definition, DecodeDefinition(definition));
  ASSIGN_OR_RETURN(Statistics decoded_statistics,
                   DecodeStatistics(statistics, StatisticsBounds::Of(*decoded_definition)));
  return std::make_shared<Experiment>(std::move(decoded_definition), std::move(decoded_statistics),
                                      shards);
}

}  // namespace banditd
