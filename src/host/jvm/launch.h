/* Finds a JVM and Storm's jars, and works out the options that Storm would have given `java`. */
#pragma once

#include "host/host.h"

/* All borrowed. JAVA_HOME, PATH, STORM_HOME and STORM_EXT_CLASSPATH come from the environment. */
typedef struct {
    const HostContext *context;
    json_object *settings; /* the supervisor's, which alone decide worker.childopts and worker.gc.childopts */
    const char *worker_id;
    const char *jar;
    GStrv dependencies; /* the paths of more jars; may be NULL */
    const char *conf_dir;
    const char *program_dir;       /* where the bora executable is */
    const char *const *properties; /* names and values in turn, then NULL; childopts cannot override them */
} LaunchRequest;

/* Sets LC_ALL if Java could not open its jars in the present locale, so call it before starting threads. */
JvmLaunch *launch_prepare(const LaunchRequest *request, GError **error);
void launch_free(JvmLaunch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JvmLaunch, launch_free)
