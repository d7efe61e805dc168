/* Where Java, Storm's jars and Bora's own jars are. JAVA_HOME, PATH, STORM_HOME and STORM_EXT_CLASSPATH come
 * from the environment. The caller owns each result, and each error is ERROR_NOT_FOUND, or ERROR_INVALID for
 * a release of Storm that is not supported. */
#pragma once

#include "base/conf.h"

#define BRIDGE_JAR "bora-bridge.jar"
#define TOOLS_JAR "bora-tools.jar"

/* `file` is relative to Java's home: "bin/java". */
char *locate_in_java_home(const char *file, GError **error);

/* The folder of the running executable. */
char *locate_program_dir(void);

char *locate_storm_home(const char *program_dir);
char *locate_own_jar(const char *program_dir, const char *name, GError **error);

/* These append paths to the entries of a class path: what Storm gives every worker, and what a setting
 * lists. */
bool locate_add_storm(GPtrArray *entries, const char *storm_home, GError **error);
void locate_add_setting(GPtrArray *entries, json_object *conf, const char *key);

/* Like locate_add_storm, unless the settings map `version`, a topology's, to a class path of its own. */
bool locate_add_storm_for(GPtrArray *entries, const char *storm_home, json_object *settings,
                          const char *version, GError **error);

/* Appends a warning, which the array owns, for each of these releases that Bora does not work with. */
void locate_review_storm(json_object *settings, GPtrArray *warnings);

/* Whether Java needs LC_ALL=C.UTF-8 to open these. It names files in the locale's encoding, and no option
 * overrides that. */
bool locate_needs_utf8(const char *paths);
