// The part of Apache Storm's Thrift interface that Bora serves.
//
// What must equal Storm's is what travels: method names, field numbers and types. Type and field names are
// Bora's own. Fields that Bora neither reads nor writes are left out, since readers skip what they do not know.

namespace c_glib Wire

// ---- A topology. It is stored and read back by Java, so these types are complete. ----

union JavaArgument {
  1: i32 int_value
  2: i64 long_value
  3: string string_value
  4: bool bool_value
  5: binary binary_value
  6: double double_value
}

struct JavaObject {
  1: required string class_name
  2: required list<JavaArgument> arguments
}

struct Nothing {}

struct StreamId {
  1: required string component
  2: required string stream
}

union Grouping {
  1: list<string> fields  // none at all is the global grouping
  2: Nothing shuffle
  3: Nothing all
  4: Nothing none
  5: Nothing direct
  6: JavaObject custom_object
  7: binary custom_serialized
  8: Nothing local_or_shuffle
}

struct Stream {
  1: required list<string> fields
  2: required bool direct
}

struct Shell {
  1: optional string program
  2: optional string script
}

union Code {
  1: binary serialized_java
  2: Shell shell
  3: JavaObject java_object
}

struct Wiring {
  1: required map<StreamId, Grouping> inputs
  2: required map<string, Stream> streams
  3: optional i32 parallelism_hint
  4: optional string json_conf
}

// Spouts, bolts and state spouts have the same shape.
struct Component {
  1: required Code code
  2: required Wiring wiring
}

struct SharedMemory {
  1: required string name
  2: optional double on_heap
  3: optional double off_heap_worker
  4: optional double off_heap_node
}

struct Topology {
  1: required map<string, Component> spouts
  2: required map<string, Component> bolts
  3: required map<string, Component> state_spouts
  4: optional list<binary> worker_hooks
  5: optional list<string> dependency_jars
  6: optional list<string> dependency_artifacts
  7: optional string storm_version
  8: optional string jdk_version
  9: optional map<string, set<string>> shared_memory_by_component
  10: optional map<string, SharedMemory> shared_memory
}

// ---- Options ----

enum InitialStatus {
  ACTIVE = 1
  INACTIVE = 2
}

struct SubmitOptions {
  1: required InitialStatus initial_status
}

struct KillOptions {
  1: optional i32 wait_secs
}

enum ErrorsWanted {
  ALL = 0
  NONE = 1
  ONE = 2
}

struct InfoOptions {
  1: optional ErrorsWanted errors_wanted
}

// ---- Reports ----

struct TopologySummary {
  1: required string id
  2: required string name
  3: required i32 n_tasks
  4: required i32 n_executors
  5: required i32 n_workers
  6: required i32 uptime_secs
  7: required string status
  8: optional string storm_version
  9: optional string topology_version
  513: optional string schedule_status
  514: optional string owner
}

struct SupervisorSummary {
  1: required string host
  2: required i32 uptime_secs
  3: required i32 n_slots
  4: required i32 n_used_slots
  5: required string id
  6: optional string version
}

struct NimbusSummary {
  1: required string host
  2: required i32 port
  3: required i32 uptime_secs
  4: required bool is_leader
  5: required string version
}

struct ClusterSummary {
  1: required list<SupervisorSummary> supervisors
  3: required list<TopologySummary> topologies
  4: required list<NimbusSummary> masters
}

struct ReportedError {
  1: required string message
  2: required i32 time_secs
  3: optional string host
  4: optional i32 port
}

struct TaskRange {
  1: required i32 first
  2: required i32 last
}

struct ExecutorSummary {
  1: required TaskRange tasks
  2: required string component
  3: required string host
  4: required i32 port
  5: required i32 uptime_secs
}

struct TopologyInfo {
  1: required string id
  2: required string name
  3: required i32 uptime_secs
  4: required list<ExecutorSummary> executors
  5: required string status
  6: required map<string, list<ReportedError>> errors
  8: optional string storm_version
  513: optional string schedule_status
  514: optional string owner
}

// ---- Refusals. A client knows each by its number in the method's `throws`. ----

exception AlreadyAlive {
  1: required string message
}

exception NotAlive {
  1: required string message
}

exception InvalidTopology {
  1: required string message
}

// Thrift's own application exception, for everything else. The library's class leaks.
exception Failure {
  1: optional string message
  2: optional i32 type
}

// Arguments are `required` so that no handler meets a null.
service Nimbus {
  NimbusSummary getLeader()
  string getNimbusConf()
  ClusterSummary getClusterInfo()

  bool isTopologyNameAllowed(1: required string name)
  string beginFileUpload()
  void uploadChunk(1: required string location, 2: required binary chunk)
  void finishFileUpload(1: required string location)
  void submitTopology(1: required string name, 2: required string location, 3: required string conf,
                      4: required Topology topology)
      throws (1: AlreadyAlive alive, 2: InvalidTopology invalid)
  void submitTopologyWithOpts(1: required string name, 2: required string location, 3: required string conf,
                              4: required Topology topology, 5: required SubmitOptions options)
      throws (1: AlreadyAlive alive, 2: InvalidTopology invalid)

  void activate(1: required string name) throws (1: NotAlive not_alive)
  void deactivate(1: required string name) throws (1: NotAlive not_alive)
  void killTopology(1: required string name) throws (1: NotAlive not_alive)
  void killTopologyWithOpts(1: required string name, 2: required KillOptions options)
      throws (1: NotAlive not_alive)

  list<TopologySummary> getTopologySummaries()
  TopologySummary getTopologySummary(1: required string id) throws (1: NotAlive not_alive)
  TopologySummary getTopologySummaryByName(1: required string name) throws (1: NotAlive not_alive)
  string getTopologyConf(1: required string id) throws (1: NotAlive not_alive)
  TopologyInfo getTopologyInfo(1: required string id) throws (1: NotAlive not_alive)
  TopologyInfo getTopologyInfoByName(1: required string name) throws (1: NotAlive not_alive)
  TopologyInfo getTopologyInfoWithOpts(1: required string id, 2: required InfoOptions options)
      throws (1: NotAlive not_alive)
  TopologyInfo getTopologyInfoByNameWithOpts(1: required string name, 2: required InfoOptions options)
      throws (1: NotAlive not_alive)
}
