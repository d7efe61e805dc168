/* The engine's side of Engine.java. Java calls once per batch or turn, never per tuple, and names tasks by
 * their ids: no pointer crosses. */
#pragma once

#include "engine/engine.h"
#include "engine/flusher.h"
#include "host/host.h"

#include <jni.h>

/* Once in a process, which can only ever have one JVM. The arguments must outlive it. Returns false with a
 * Java exception pending. */
bool natives_register(JNIEnv *env, const HostContext *context, Engine *engine, Flusher *flusher);

/* The main thread. Returns the ticket with which a new Java thread enters the lane. */
jint natives_expect_lane(Lane *lane);

/* Bytes and text cross as byte arrays, because JNI's own strings are not quite UTF-8. The first returns NULL
 * with an exception pending if the heap is full. The caller frees the result of the second. */
jbyteArray natives_to_java(JNIEnv *env, const void *bytes, size_t size);
char *natives_from_java(JNIEnv *env, jbyteArray text);
