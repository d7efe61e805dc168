libcore_a_SOURCES += src/state/journal_format.h
libcore_a_SOURCES += src/state/savepoint.c src/state/savepoint.h
