// Bora's own methods, for what Storm has no words for. A stock Nimbus answers them with "unknown method".
//
// Each takes the caller's EXTRAS_VERSION first, and refuses any but its own. Fields may be added within a version.

include "storm.thrift"

namespace c_glib Wire

const i32 EXTRAS_VERSION = 1

// The most that boraReadLog returns.
const i32 LOG_PIECE_SIZE = 262144

// A worker.log, or one of its rotated predecessors.
struct LogFile {
  1: required string key  // stays the same when the file is renamed
  2: required i64 size
}

struct LogListing {
  1: required string topology_id
  2: required bool may_grow        // the topology or its worker is still there
  3: required list<LogFile> files  // oldest first
}

struct LogRange {
  1: required string topology_id
  2: required string key
  3: required i64 offset
  4: required i32 size
}

struct LogPiece {
  1: required binary bytes  // none beyond the end of the file, or if it has gone
}

service Extras {
  // How the workers are doing, as a JSON object by topology id. An empty `id` asks for all. A topology that has no
  // slot is left out. Members that do not apply at the moment are absent:
  //
  //   {"host", "port", "pid", "uptime_secs", "failures", "failures_in_a_row", "looping": whether those make a crash
  //    loop, "failure", "failed_component", "failed_secs_ago", "figures": the worker's answer to "components", as in
  //    src/worker/query.h}
  //
  // The workers are asked together, so the call takes about a second at most, however many of them hang.
  string boraWorkers(1: required i32 version, 2: required string id) throws (1: storm.NotAlive not_alive)

  // The "tap" of src/worker/query.h, in JSON both ways. While no worker answers, the result is {"away": true}.
  string boraTap(1: required i32 version, 2: required string id, 3: required string question)
      throws (1: storm.NotAlive not_alive)

  // `topology` is a name or an id. The name of a killed topology means the latest that has left logs.
  LogListing boraListLogs(1: required i32 version, 2: required string topology) throws (1: storm.NotAlive not_alive)
  LogPiece boraReadLog(1: required i32 version, 2: required LogRange range)
}
