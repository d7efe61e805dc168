/* A savepoint: a directory with one checkpoint file for each task that had anything to keep, and a manifest.
 *
 *   {"format": "bora-savepoint", "version": 1, "topology": its name, "time_ms",
 *    "numbering": a fingerprint of its tasks, streams and channels, in hexadecimal,
 *    "components": {ID: {"spout": bool, "tasks": how many, "snapshots": whether it takes them}},
 *    "files": [{"component", "index": among its tasks, "name", "size", "crc32",
 *        "in_flight": how many batches of a cycle it holds}]}
 *
 * What is inside the files is the warden's business. Faults of a savepoint are ERROR_INVALID. */
#pragma once

#include "topology/topology.h"

#define SAVEPOINT_VERSION 1
#define SAVEPOINT_MANIFEST "manifest.json"

typedef struct {
    char *component;
    uint32_t index;
    char *name; /* in the directory */
    uint64_t size;
    uint32_t checksum;
    uint32_t in_flight;
} SavedFile;

/* Any thread may read one. */
typedef struct {
    char *dir;
    char *topology; /* its name */
    int64_t time_ms;
    char *numbering;
    json_object *components; /* as in the manifest */
    GArray *files;           /* SavedFile */
} Savepoint;

void savepoint_free(Savepoint *savepoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Savepoint, savepoint_free)

/* ---- Starting from one ---- */

/* savepoint_read, and then savepoint_check_fit. */
Savepoint *savepoint_open(const char *dir, const Topology *topology, GError **error);

/* The path of a task's file, for the caller to free; NULL if the task starts empty. */
char *savepoint_file(const Savepoint *savepoint, const Component *component, uint32_t index);

/* Reads the manifest, and checks that each file is there with its size. */
Savepoint *savepoint_read(const char *dir, GError **error);

/* Checks every byte of the files. */
bool savepoint_verify(const Savepoint *savepoint, GError **error);

/* Whether the topology has a place for all that the savepoint holds. It does no I/O. */
bool savepoint_check_fit(const Savepoint *savepoint, const Topology *topology, GError **error);

/* Forgets those components' files, which stay on disk. The list may be NULL. An unknown one is refused. */
bool savepoint_drop(Savepoint *savepoint, GStrv components, GError **error);

/* Whether the directory has a savepoint's manifest, of any version. */
bool savepoint_is_at(const char *dir);

/* ---- Making one ---- */

/* With no files yet. Nothing is written. */
Savepoint *savepoint_new(const char *dir, const char *name, const Topology *topology, int64_t time_ms);

/* Lists a task's file, for the caller to write and describe. The result lasts until the next call. */
SavedFile *savepoint_add(Savepoint *savepoint, const Component *component, uint32_t index);

/* The caller frees these. */
char *savepoint_path(const Savepoint *savepoint, const SavedFile *file);
char *savepoint_manifest(const Savepoint *savepoint);

/* Of all its files. */
uint64_t savepoint_size(const Savepoint *savepoint);
