/* A topology as it is about to be submitted, made from a Flux file or by running a jar's main class. */
#pragma once

#include "base/settings.h"
#include "rpc/code.h"

/* What a command line says of a topology. */
typedef struct {
    GStrv words; /* `FILE.yaml`, or `FILE.jar MAIN [ARGUMENT]...`; borrowed */

    /* The rest is filled in by package_options, and may be NULL. */
    char *name; /* replaces the topology's own */
    char *jar;  /* a Flux file's classes and resources */
    char *resources;
    char *jars;   /* dependencies, with commas between */
    char *filter; /* a properties file for Flux's ${...} */
    gboolean env_filter;
    gboolean inactive;
} PackageRequest;

/* The options that `bora submit`, `run` and `check` share. They write to `request`, which starts zeroed. */
GOptionGroup *package_options(PackageRequest *request);
void package_request_clear(PackageRequest *request);

typedef struct {
    char *name;
    json_object *conf; /* the topology's own, with the command line's -c options on top */
    WireTopology *code;
    bool active;
    GHashTable *credentials; /* text by name; may be empty */
    /* Local jars for the worker's class path, after the topology's. Whoever submits uploads them as blobs,
     * and adds their keys to the code. */
    GStrv dependencies;

    char *jar;           /* NULL if there is none yet: see package_jar */
    char *resources_dir; /* a folder that stands for the jar's resources/; NULL if the jar holds them all */
    char *scratch_dir;   /* private; removed with the package */
} Package;

/* Starts a JVM only if there are Java classes to instantiate. What a main class prints goes to standard
 * error. Nothing is validated beyond what reading needs. The error is ERROR_INVALID if the input is at fault.
 */
Package *package_load(const PackageRequest *request, const Settings *settings, GError **error);

/* The path of one jar with everything, `resources_dir` included, which is written if need be. The package
 * owns it. */
const char *package_jar(Package *package, GError **error);

void package_free(Package *package);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Package, package_free)
