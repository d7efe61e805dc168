libcore_a_SOURCES += \
	src/net/address.c src/net/address.h \
	src/net/atlas.c src/net/atlas.h \
	src/net/cargo.c src/net/cargo.h \
	src/net/crowding.c src/net/crowding.h \
	src/net/exchange.c src/net/exchange.h \
	src/net/frame.h \
	src/net/losses.c src/net/losses.h \
	src/net/mesh.c src/net/mesh.h \
	src/net/peer.c src/net/peer.h \
	src/net/session.c src/net/session.h \
	src/net/socket.c src/net/socket.h
