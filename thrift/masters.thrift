// Nimbus's methods that every master answers, whether or not it leads.

include "storm.thrift"

namespace c_glib Wire

service Masters {
  storm.NimbusSummary getLeader()
  string getNimbusConf()
}
