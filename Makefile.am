AM_CPPFLAGS = -include config.h -I$(srcdir)/include
AM_CFLAGS = -std=gnu11 -pthread -ffp-contract=off $(WARN_CFLAGS) $(SANITIZER_CFLAGS)

# The tool, the tests and the fuzzers all link this internal library.
noinst_LIBRARIES = libpebsfixup.a
libpebsfixup_a_SOURCES =
LDADD = libpebsfixup.a $(CHECK_LIBS)

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
TESTS =
EXTRA_DIST = LICENSE .clang-format .clang-tidy tests/cli/lib.sh
CLEANFILES =

TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export top_srcdir='$(abs_top_srcdir)' top_builddir='$(abs_top_builddir)' \
	SANITIZERS='$(SANITIZERS)';

include am/engine.am
include am/io.am
include am/front.am
include am/sim.am
include am/ship.am
