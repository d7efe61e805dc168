# libbora. It is first linked into one object whose hidden symbols are then made local, so that even the archive
# shows its users nothing but bora_*.

AM_CPPFLAGS += -I$(top_srcdir)/multilang -I$(top_srcdir)/multilang/include
include_HEADERS = multilang/include/bora.h multilang/include/bora_flow.h multilang/include/bora_test.h

# For `bora new`. In a build tree it finds the headers and the template through the link sdk-source.
AM_CPPFLAGS += -DINCLUDEDIR='"$(includedir)"' -DLIBDIR='"$(libdir)"'
templatedir = $(pkgdatadir)/template
template_DATA = multilang/template/Makefile multilang/template/components.c multilang/template/gitignore \
	multilang/template/test.c multilang/template/topology.yaml

noinst_LIBRARIES += libsdk.a
libsdk_a_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden -fno-semantic-interposition
libsdk_a_SOURCES = \
	multilang/flow/archive.c multilang/flow/archive.h multilang/flow/bag.c multilang/flow/bag.h \
	multilang/flow/bolt.c multilang/flow/build.c multilang/flow/flow.h multilang/flow/keepsake.c \
	multilang/flow/operators.c multilang/flow/parcels.c multilang/flow/queries.c \
	multilang/sdk/abi.h \
	multilang/sdk/arena.c multilang/sdk/arena.h \
	multilang/sdk/binary_line.c multilang/sdk/json_line.c multilang/sdk/line.h multilang/sdk/program.c \
	multilang/sdk/crc.c multilang/sdk/crc.h \
	multilang/sdk/driver.c multilang/sdk/emit.c multilang/sdk/keys.c multilang/sdk/put.c multilang/sdk/read.c \
	multilang/sdk/report.c multilang/sdk/surroundings.c multilang/sdk/task.h \
	multilang/sdk/parts.c \
	multilang/sdk/place.c multilang/sdk/place.h \
	multilang/sdk/promise.c multilang/sdk/promise.h \
	multilang/sdk/protocol.c multilang/sdk/protocol.h \
	multilang/sdk/snapshot.c multilang/sdk/snapshot.h \
	multilang/sdk/state.c multilang/sdk/state.h \
	multilang/sdk/test.c multilang/sdk/test_place.c multilang/sdk/test_place.h \
	multilang/sdk/time.c \
	src/base/buffer.c src/base/memory.c \
	src/tuple/check.c src/tuple/json_read.c src/tuple/json_write.c src/tuple/value.c
libcore_a_SOURCES += multilang/sdk/promise.c multilang/sdk/protocol.c

SONAME = libbora.so.1
sdk_products = libbora.a $(SONAME) libbora.so bora-uninstalled.pc sdk-source
CLEANFILES += libbora.o $(sdk_products)
all-local: $(sdk_products)

libbora.o: libsdk.a
	$(AM_V_CCLD)$(CC) -r -nostdlib -o $@ -Wl,--whole-archive $< && $(OBJCOPY) --localize-hidden $@

libbora.a: libbora.o
	$(AM_V_AR)rm -f $@ && $(AR) crs $@ $<

$(SONAME): libbora.o
	$(AM_V_CCLD)$(CC) $(SANITIZER_FLAGS) $(LDFLAGS) -shared -Wl,-soname,$@ -o $@ $<

libbora.so: $(SONAME)
	$(AM_V_GEN)ln -sf $< $@

sdk-source:
	$(AM_V_GEN)ln -sfn $(top_srcdir)/multilang $@

# $(call write_pc,PREFIX,LIBDIR,INCLUDEDIR)
write_pc = $(SED) -e 's|@prefix[@]|$1|' -e 's|@libdir[@]|$2|' -e 's|@includedir[@]|$3|' \
	-e 's|@version[@]|$(VERSION)|' $(srcdir)/multilang/bora.pc.in

bora-uninstalled.pc: multilang/bora.pc.in Makefile
	$(AM_V_GEN)$(call write_pc,$(abs_builddir),$(abs_builddir),$(abs_top_srcdir)/multilang/include) >$@

install-exec-local: $(sdk_products)
	$(MKDIR_P) '$(DESTDIR)$(libdir)/pkgconfig'
	$(INSTALL_DATA) libbora.a $(SONAME) '$(DESTDIR)$(libdir)'
	ln -sf $(SONAME) '$(DESTDIR)$(libdir)/libbora.so'
	$(call write_pc,$(prefix),$(libdir),$(includedir)) >'$(DESTDIR)$(libdir)/pkgconfig/bora.pc'

uninstall-local:
	rm -f $(addprefix '$(DESTDIR)$(libdir)'/,libbora.a $(SONAME) libbora.so pkgconfig/bora.pc)
