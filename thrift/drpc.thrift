// Storm's two DRPC services. Its strings are `binary` here, which is the same on the wire and keeps a NUL.
// Bora never throws their AuthorizationException.

include "storm.thrift"

namespace c_glib Wire

struct DrpcRequest {
  1: required binary arguments
  2: required string id // empty if there is no request
}

exception DrpcFailure {
  1: required binary message
  2: optional i32 kind // a Verdict of src/drpc/reply.h
}

// The same as an argument, since the generated code never frees one that is an exception.
struct DrpcCause {
  1: required binary message
  2: optional i32 kind
}

service Calls {
  binary execute(1: binary name, 2: binary arguments) throws (1: DrpcFailure failure)
}

service Invocations {
  DrpcRequest fetchRequest(1: binary name)
  void result(1: string id, 2: binary answer)
  void failRequest(1: string id)
  void failRequestV2(1: string id, 2: DrpcCause failure)
}
