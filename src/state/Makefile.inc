libcore_a_SOURCES += \
	src/state/agenda.c src/state/agenda.h \
	src/state/bundle.c src/state/bundle.h \
	src/state/cadence.c src/state/cadence.h \
	src/state/cellar.c src/state/cellar.h \
	src/state/checkpoint.c src/state/checkpoint.h \
	src/state/clerk.c src/state/clerk.h \
	src/state/codec.h \
	src/state/conductor.c src/state/conductor.h \
	src/state/council.c src/state/council.h \
	src/state/crier.c src/state/crier.h \
	src/state/geography.c src/state/geography.h \
	src/state/journal.c src/state/journal.h \
	src/state/journal_format.c src/state/journal_format.h \
	src/state/ladder.c src/state/ladder.h \
	src/state/mail.c src/state/mail.h \
	src/state/output_log.c src/state/output_log.h \
	src/state/pins.c src/state/pins.h \
	src/state/plan.c src/state/plan.h \
	src/state/post.c \
	src/state/relay.c src/state/relay.h \
	src/state/relay_steps.h \
	src/state/rollback.c src/state/rollback.h \
	src/state/round.c src/state/round.h \
	src/state/savepoint.c src/state/savepoint.h \
	src/state/seat.c src/state/seat.h \
	src/state/seat_lane.c \
	src/state/seat_steps.h \
	src/state/shipping.c src/state/shipping.h \
	src/state/timepiece.c src/state/timepiece.h \
	src/state/trail.c src/state/trail.h \
	src/state/ward.c src/state/ward.h \
	src/state/ward_answer.c \
	src/state/ward_journals.c \
	src/state/ward_loading.c \
	src/state/ward_parts.h \
	src/state/ward_starts.c \
	src/state/wiring.c src/state/wiring.h
libcore_a_SOURCES += src/state/export.c src/state/export.h
