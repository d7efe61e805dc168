// Bora's own methods, for what Storm has no words for. A stock Nimbus answers them with "unknown method".
//
// Each takes the caller's EXTRAS_VERSION first, and refuses any but its own. Fields may be added within a version.

include "storm.thrift"

namespace c_glib Wire

const i32 EXTRAS_VERSION = 2

// The most that boraReadLog returns.
const i32 LOG_PIECE_SIZE = 262144

struct LogSearch {
  1: required string topology  // a name or an id; the name of a killed one means the latest that has left logs
  2: required bool everywhere  // else a topology that is alive is sought only on the nodes where it runs now
}

// A worker.log, or one of its rotated predecessors.
struct LogFile {
  1: required string key  // stays the same when the file is renamed
  2: required i64 size
  3: required string node
  4: required string host
  5: required i32 port
  6: required i32 utc_offset_secs  // of the times in it
}

struct LogListing {
  1: required string topology_id
  2: required bool may_grow          // the topology or one of its workers is still there
  3: required list<LogFile> files    // each slot's together, oldest first
  4: required i32 n_workers          // that it has now
  5: required list<string> troubles  // a line for each node that could not be asked
}

struct LogRange {
  1: required string topology_id
  2: required string key
  3: required i64 offset
  4: required i32 size
  5: required string node
}

struct LogPiece {
  1: required binary bytes    // none beyond the end of the file, or if it has gone
  2: optional string trouble  // why the node could not be asked
}

enum DrainOrder {
  REPORT = 0
  MARK = 1
  UNDO = 2
}

// The nodes are asked together, so each call takes a few seconds at most, however many of them hang.
service Extras {
  // How the workers are doing, as a JSON object by topology id. An empty `id` asks for all. Members that do not apply
  // at the moment are absent:
  //
  //   {"components": the user's in task order, as [{"id", "tasks", "executors"}],
  //    "unplaced": how many executors have no worker, "shortfall": why it has less than it asks for,
  //    "workers": [an entry as in src/nimbus/canvass.h, with "components": {id: its tasks there} and "figures": the
  //                worker's answer to "components", as in src/worker/query.h]}
  string boraWorkers(1: required i32 version, 2: required string id) throws (1: storm.NotAlive not_alive)

  // The "tap" of src/worker/query.h, put to every worker, in JSON both ways. The question has the ids of the open taps
  // as "taps": {node: {port: tap}}. The result is {"workers": [an entry, with the worker's answer as "catch"]}.
  string boraTap(1: required i32 version, 2: required string id, 3: required string question)
      throws (1: storm.NotAlive not_alive)

  // The "recovery" of src/worker/recovery_query.h, in JSON both ways. It is put to every worker, or to the one that the
  // question names as "only": {"node", "port"}. The result is {"workers": [an entry for each that was asked, with the
  // worker's answer as "recovery" or its objection as "refusal"]}.
  string boraRecovery(1: required i32 version, 2: required string id, 3: required string question)
      throws (1: storm.NotAlive not_alive)

  // Marks a node as draining, takes the mark back, or only reports. `node` is a supervisor's id or host, and NotAlive says
  // that there is none such. The result is JSON, with the Departure of src/nimbus/schedule.h in lower case:
  //
  //   {"node": its id, "draining": bool, "workers": [{"topology", "id", "port", "recovers": bool, "departure"}]}
  string boraDrain(1: required i32 version, 2: required string node, 3: required DrainOrder order)
      throws (1: storm.NotAlive not_alive)

  // What the master would move and why, as the JSON of src/nimbus/prospectus.h. An empty `id` asks for all topologies.
  string boraPlan(1: required i32 version, 2: required string id) throws (1: storm.NotAlive not_alive)

  LogListing boraListLogs(1: required i32 version, 2: required LogSearch search) throws (1: storm.NotAlive not_alive)
  LogPiece boraReadLog(1: required i32 version, 2: required LogRange range)
}
