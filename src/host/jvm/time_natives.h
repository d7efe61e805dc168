/* The engine's side of TaskClock.java. The task's lane calls. */
#pragma once

#include "engine/work.h"

#include <jni.h>

/* `cells` are an epoch and its counters, going in and coming out. Returns NULL, or why it is refused. */
jbyteArray time_natives_answer(JNIEnv *env, const Work *work, jint call, jlongArray cells);
