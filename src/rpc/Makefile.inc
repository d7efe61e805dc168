libcore_a_SOURCES += \
	src/rpc/call.c src/rpc/call.h \
	src/rpc/client.c src/rpc/client.h \
	src/rpc/code.c src/rpc/code.h src/rpc/code_system.c \
	src/rpc/dispatch.c src/rpc/dispatch.h \
	src/rpc/download.c src/rpc/download.h \
	src/rpc/extras.c src/rpc/extras.h \
	src/rpc/fields.h \
	src/rpc/httpd.c src/rpc/httpd.h \
	src/rpc/listen.c src/rpc/listen.h \
	src/rpc/protocol.c src/rpc/protocol.h \
	src/rpc/server.c src/rpc/server.h
