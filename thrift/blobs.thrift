// Nimbus's blob store, but for copies.thrift. An upload and a listing each go on under a session.

include "storm.thrift"

namespace c_glib Wire

service Blobs {
  string beginCreateBlob(1: required string key, 2: required storm.BlobSettings settings)
      throws (1: storm.Unauthorized unauthorized, 2: storm.KeyExists exists)
  string beginUpdateBlob(1: required string key) throws (2: storm.KeyNotFound not_found)
  void uploadBlobChunk(1: required string session, 2: required binary chunk)
  void finishBlobUpload(1: required string session)
  void cancelBlobUpload(1: required string session)
  void createStateInZookeeper(1: required string key)

  storm.BlobListing listBlobs(1: required string session)  // "" begins; no keys at the end
  bool isRemoteBlobExists(1: required string key)
  void setBlobMeta(1: required string key, 2: required storm.BlobSettings settings)
      throws (1: storm.Unauthorized unauthorized, 2: storm.KeyNotFound not_found)
  i32 updateBlobReplication(1: required string key, 2: required i32 replication)
      throws (2: storm.KeyNotFound not_found)
  void deleteBlob(1: required string key) throws (2: storm.KeyNotFound not_found, 3: storm.IllegalState in_use)
}
