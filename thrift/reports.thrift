// Nimbus's methods that only ask.

include "storm.thrift"

namespace c_glib Wire

service Reports {
  storm.NimbusSummary getLeader()
  string getNimbusConf()
  storm.ClusterSummary getClusterInfo()

  list<storm.TopologySummary> getTopologySummaries()
  storm.TopologySummary getTopologySummary(1: required string id) throws (1: storm.NotAlive not_alive)
  storm.TopologySummary getTopologySummaryByName(1: required string name) throws (1: storm.NotAlive not_alive)
  string getTopologyConf(1: required string id) throws (1: storm.NotAlive not_alive)
  storm.TopologyInfo getTopologyInfo(1: required string id) throws (1: storm.NotAlive not_alive)
  storm.TopologyInfo getTopologyInfoByName(1: required string name) throws (1: storm.NotAlive not_alive)
  storm.TopologyInfo getTopologyInfoWithOpts(1: required string id, 2: required storm.InfoOptions options)
      throws (1: storm.NotAlive not_alive)
  storm.TopologyInfo getTopologyInfoByNameWithOpts(1: required string name, 2: required storm.InfoOptions options)
      throws (1: storm.NotAlive not_alive)
}
