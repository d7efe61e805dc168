// Nimbus's methods that only ask.

include "storm.thrift"

namespace c_glib Wire

service Reports {
  storm.ClusterSummary getClusterInfo()
  list<storm.OwnerSummary> getOwnerResourceSummaries(1: string owner)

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

  // Storm's UI may leave out the arguments that are not required. The fourth of getComponentPageInfo, which asks for
  // system streams too, would change nothing: no tuple travels on them.
  storm.TopologyPage getTopologyPageInfo(1: required string id, 2: string window, 3: bool with_system)
      throws (1: storm.NotAlive not_alive)
  storm.ComponentPage getComponentPageInfo(1: required string id, 2: required string component, 3: string window)
      throws (1: storm.NotAlive not_alive)
  storm.SupervisorPage getSupervisorPageInfo(1: string id, 2: string host, 3: bool with_system)
      throws (1: storm.NotAlive not_alive)
}
