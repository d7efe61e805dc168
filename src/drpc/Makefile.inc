libcore_a_SOURCES += \
	src/drpc/broker.c src/drpc/broker.h \
	src/drpc/drpc.c src/drpc/drpc.h \
	src/drpc/http.c src/drpc/http.h \
	src/drpc/need.c src/drpc/need.h \
	src/drpc/reply.c src/drpc/reply.h \
	src/drpc/services.c src/drpc/services.h \
	src/drpc/switchboard.c src/drpc/switchboard.h
