# One non-recursive build. Each layer lists its own files in a Makefile.inc.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src $(patsubst -I%,-isystem %,$(DEPS_CFLAGS))
AM_CFLAGS = -std=c17 -pthread -Wall -Wextra $(WERROR) -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wno-format-nonliteral $(SANITIZER_FLAGS)
CORE_LIBS = libcore.a libwire.a libbora.a $(DEPS_LIBS) -lm

bin_PROGRAMS =
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES =
pkgdata_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = ChangeLog LICENSE README README.md .gitignore .clang-format .clang-tidy pyproject.toml

# These go into the tarball whole. EXTRA_DIST would add what has been built in them, or in their namesakes here.
whole_dirs = .ci bench conf debian docs examples multilang scripts tests/bridge tests/e2e
built_files = __pycache__ .deps .dirstamp *.o *.jar examples/c-*/resources $(noinst_PROGRAMS)
dist-hook:
	chmod -R u+w $(distdir)
	tar -C $(srcdir) $(patsubst %,'--exclude=%',$(built_files)) -cf - $(whole_dirs) | tar -C $(distdir) -xf -

include src/base/Makefile.inc
include src/topology/Makefile.inc
include src/tuple/Makefile.inc
include multilang/Makefile.inc
include src/progress/Makefile.inc
include src/engine/Makefile.inc
include src/host/Makefile.inc
include src/policy/Makefile.inc
include src/net/Makefile.inc
include src/state/Makefile.inc
include src/availability/Makefile.inc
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
include src/doctor/Makefile.inc
include src/cli/Makefile.inc
include packaging/Makefile.inc
include tests/Makefile.inc
