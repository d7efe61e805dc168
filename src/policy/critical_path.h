/* The chain of executors that sets a topology's latency: the longest from a spout to a sink, by the time that
 * a tuple spends in each and between them. Any executor may send to any of a subscriber's. A cycle counts as
 * one lap through all its components. It takes time linear in executors and their inputs. */
#pragma once

#include "policy/scene.h"

typedef struct {
    uint32_t executor;
    double transfer_secs; /* from the one before */
} PathStep;

/* A topology's graph, made ready to be searched many times. */
typedef struct Course Course;

/* Borrows them. */
Course *course_new(const Scene *scene, const SceneTopology *topology);
void course_free(Course *course);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Course, course_free)

/* Returns the path's length, if each executor takes these `secs` and is on these `machines`. Its PathSteps
 * replace those in `steps`, unless that is NULL. There are none if no executor has any tuples. */
double critical_path_find(Course *course, const double *secs, const uint32_t *machines, GArray *steps);
