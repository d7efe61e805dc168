libcore_a_SOURCES += \
	src/engine/border.c src/engine/border.h \
	src/engine/channel.c src/engine/channel.h \
	src/engine/drain.c src/engine/drain.h \
	src/engine/engine.c src/engine/engine.h \
	src/engine/escrow.c src/engine/escrow.h \
	src/engine/events.c src/engine/events.h \
	src/engine/executor.c src/engine/executor.h \
	src/engine/flow.c src/engine/flow.h \
	src/engine/flusher.c src/engine/flusher.h \
	src/engine/forest.c src/engine/forest.h \
	src/engine/histogram.c src/engine/histogram.h \
	src/engine/lane.c src/engine/lane.h \
	src/engine/latencies.c src/engine/latencies.h \
	src/engine/ledger.c src/engine/ledger.h \
	src/engine/meter.h \
	src/engine/outbox.c src/engine/outbox.h src/engine/outbox_steps.h \
	src/engine/pacer.c src/engine/pacer.h \
	src/engine/parcels.c src/engine/parcels.h \
	src/engine/parts.c src/engine/parts.h \
	src/engine/route.c src/engine/route.h \
	src/engine/shard.c src/engine/shard.h \
	src/engine/sieve.c src/engine/sieve.h \
	src/engine/stamps.c src/engine/stamps.h \
	src/engine/stopwatch.h \
	src/engine/task.c src/engine/task.h \
	src/engine/timekeeper.c src/engine/timekeeper.h \
	src/engine/timing.c src/engine/timing.h \
	src/engine/tracker.c src/engine/tracker.h \
	src/engine/triage.c src/engine/triage.h \
	src/engine/usher.c src/engine/usher.h \
	src/engine/waker.c src/engine/waker.h \
	src/engine/warden.h \
	src/engine/work.c src/engine/work.h
