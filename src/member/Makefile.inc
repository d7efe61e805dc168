libcore_a_SOURCES += src/member/follower.c src/member/follower.h
