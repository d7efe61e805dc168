// Bora's own method on a supervisor's port. A stock supervisor answers it with "unknown method".

include "storm.thrift"

namespace c_glib Wire

service Desk {
  // A question and its answer, both JSON, as in src/supervisor/desk.h. A version other than DESK_VERSION is refused.
  string boraAsk(1: required i32 version, 2: required string question)
}
