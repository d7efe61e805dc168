// Nimbus's methods that submit and change topologies.

include "storm.thrift"

namespace c_glib Wire

service Control {
  bool isTopologyNameAllowed(1: required string name)
  string beginFileUpload()
  void uploadChunk(1: required string location, 2: required binary chunk)
  void finishFileUpload(1: required string location)
  void submitTopology(1: required string name, 2: required string location, 3: required string conf,
                      4: required storm.Topology topology)
      throws (1: storm.AlreadyAlive alive, 2: storm.InvalidTopology invalid)
  void submitTopologyWithOpts(1: required string name, 2: required string location, 3: required string conf,
                              4: required storm.Topology topology, 5: required storm.SubmitOptions options)
      throws (1: storm.AlreadyAlive alive, 2: storm.InvalidTopology invalid)

  void activate(1: required string name) throws (1: storm.NotAlive not_alive)
  void deactivate(1: required string name) throws (1: storm.NotAlive not_alive)
  void killTopology(1: required string name) throws (1: storm.NotAlive not_alive)
  void killTopologyWithOpts(1: required string name, 2: required storm.KillOptions options)
      throws (1: storm.NotAlive not_alive)
  void rebalance(1: required string name, 2: required storm.RebalanceOptions options)
      throws (1: storm.NotAlive not_alive, 2: storm.InvalidTopology invalid)
  void uploadNewCredentials(1: required string name, 2: required storm.Credentials credentials)
      throws (1: storm.NotAlive not_alive, 2: storm.InvalidTopology invalid, 3: storm.Unauthorized unauthorized)
}
