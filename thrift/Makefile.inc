# C generated from the IDL. It is large, cold and not ours to tidy: no optimisation, no warnings.

WIRE_FILES = wire/wire_storm_types.c
WIRE_FILES += wire/wire_blobs.c wire/wire_blobs_types.c
WIRE_FILES += wire/wire_cluster_types.c wire/wire_members.c wire/wire_supervisor.c
WIRE_FILES += wire/wire_control.c wire/wire_control_types.c
WIRE_FILES += wire/wire_copies.c wire/wire_copies_types.c
WIRE_FILES += wire/wire_desk.c wire/wire_desk_types.c
WIRE_FILES += wire/wire_calls.c wire/wire_drpc_types.c wire/wire_invocations.c
WIRE_FILES += wire/wire_extras.c wire/wire_extras_types.c
WIRE_FILES += wire/wire_inspection.c wire/wire_inspection_types.c
WIRE_FILES += wire/wire_masters.c wire/wire_masters_types.c
WIRE_FILES += wire/wire_reports.c wire/wire_reports_types.c
WIRE_IDL = $(patsubst wire/wire_%_types.c,thrift/%.thrift,$(filter %_types.c,$(WIRE_FILES)))

noinst_LIBRARIES += libwire.a
nodist_libwire_a_SOURCES = $(WIRE_FILES)
libwire_a_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/thrift
libwire_a_CFLAGS = -w $(SANITIZER_FLAGS)
wire/%.o: override CFLAGS += -O0
AM_CPPFLAGS += -isystem wire

BUILT_SOURCES += $(WIRE_FILES)
CLEANFILES += wire/*.[ch] wire/stamp
EXTRA_DIST += $(WIRE_IDL) thrift/repair.sed thrift/repair.h

$(WIRE_FILES): wire/stamp ;
wire/stamp: $(WIRE_IDL) thrift/repair.sed
	$(AM_V_GEN)$(MKDIR_P) wire && for idl in $(filter %.thrift,$^); do $(THRIFT) --gen c_glib -out wire $$idl || exit; done
	$(AM_V_at)$(SED) -E -i -f $(top_srcdir)/thrift/repair.sed $(WIRE_FILES) && touch $@
