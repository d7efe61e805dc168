# C generated from the IDL. It is large, cold and not ours to tidy: no optimisation, no warnings.

WIRE_FILES = wire/wire_storm_types.c wire/wire_storm_types.h wire/wire_nimbus.c wire/wire_nimbus.h

noinst_LIBRARIES += libwire.a
nodist_libwire_a_SOURCES = $(WIRE_FILES)
libwire_a_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/thrift
libwire_a_CFLAGS = -w $(SANITIZER_FLAGS)
wire/%.o: override CFLAGS += -O0
AM_CPPFLAGS += -isystem wire

BUILT_SOURCES += $(WIRE_FILES)
CLEANFILES += $(WIRE_FILES) wire/stamp
EXTRA_DIST += thrift/storm.thrift thrift/repair.sed thrift/repair.h

$(WIRE_FILES): wire/stamp ;
wire/stamp: thrift/storm.thrift thrift/repair.sed
	$(AM_V_GEN)$(MKDIR_P) wire && $(THRIFT) --gen c_glib -out wire $(top_srcdir)/thrift/storm.thrift
	$(AM_V_at)$(SED) -E -i -f $(top_srcdir)/thrift/repair.sed $(filter %.c,$(WIRE_FILES)) && touch $@
