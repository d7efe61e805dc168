libcore_a_SOURCES += \
	src/member/calls.c src/member/calls.h \
	src/member/catalog.c src/member/catalog.h \
	src/member/counter.c src/member/counter.h \
	src/member/dossier.c src/member/dossier.h \
	src/member/follower.c src/member/follower.h \
	src/member/member.c src/member/member.h src/member/member_state.h src/member/member_workers.c \
	src/member/mirror.c src/member/mirror.h \
	src/member/registration.c src/member/registration.h \
	src/member/runner.c src/member/runner.h \
	src/member/scribe.c src/member/scribe.h
