// The blob store's methods that every master answers from its own copies, whether or not it leads.

include "storm.thrift"

namespace c_glib Wire

service Copies {
  storm.BlobDownload beginBlobDownload(1: required string key) throws (2: storm.KeyNotFound not_found)
  binary downloadBlobChunk(1: required string session)  // empty at the end

  storm.BlobInfo getBlobMeta(1: required string key) throws (2: storm.KeyNotFound not_found)
  i32 getBlobReplication(1: required string key) throws (2: storm.KeyNotFound not_found)
}
