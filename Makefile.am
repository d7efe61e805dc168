# One non-recursive build. Each layer lists its own files in a Makefile.inc.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src $(patsubst -I%,-isystem %,$(DEPS_CFLAGS)) \
	-isystem $(JAVA_HOME)/include -isystem $(JAVA_HOME)/include/linux
AM_CFLAGS = -std=c17 -pthread -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wno-format-nonliteral $(SANITIZER_FLAGS)
CORE_LIBS = libcore.a libwire.a libbora.a $(DEPS_LIBS) -lm

bin_PROGRAMS =
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES =
pkgdata_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = ChangeLog LICENSE README README.md .ci .clang-format .clang-tidy pyproject.toml \
	bench conf docs examples multilang scripts tests/e2e

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

include src/base/Makefile.inc
include src/topology/Makefile.inc
include src/tuple/Makefile.inc
include multilang/Makefile.inc
include src/engine/Makefile.inc
include src/host/Makefile.inc
include src/policy/Makefile.inc
include src/net/Makefile.inc
include thrift/Makefile.inc
include src/rpc/Makefile.inc
include src/store/Makefile.inc
include src/worker/Makefile.inc
include src/supervisor/Makefile.inc
include src/member/Makefile.inc
include src/nimbus/Makefile.inc
include src/drpc/Makefile.inc
include src/package/Makefile.inc
include src/insight/Makefile.inc
include src/web/Makefile.inc
include src/cli/Makefile.inc
include tests/Makefile.inc
