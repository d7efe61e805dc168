// Nimbus's methods for looking into a topology: its code, its logging, and the tools that Bora does not have.

include "storm.thrift"

namespace c_glib Wire

service Inspection {
  storm.Topology getTopology(1: required string id) throws (1: storm.NotAlive not_alive)
  storm.Topology getUserTopology(1: required string id) throws (1: storm.NotAlive not_alive)
  storm.History getTopologyHistory()

  void setLogConfig(1: required string id, 2: required storm.LogConfig config)
  storm.LogConfig getLogConfig(1: required string id)

  void debug(1: required string name, 2: string component, 3: required bool enable, 4: double percent)
      throws (1: storm.NotAlive not_alive)
  void setWorkerProfiler()
  list<storm.Nothing> getComponentPendingProfileActions(1: required string id)
}
