# One non-recursive build. Each folder lists its own files in a build.am.

ACLOCAL_AMFLAGS = -I .build/m4

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wold-style-definition -Wcast-qual -Wwrite-strings -Wformat=2 -Wundef -Wvla

AM_CPPFLAGS = -D_GNU_SOURCE $(WIDE_TYPES) -I$(srcdir)/core/include -I$(srcdir)/core $(INIH_CFLAGS)

# Without -fno-semantic-interposition -fno-plt, no function of a shared object is inlined unless it is static.
# Joining neighbouring fields into vectors makes loads wait for the stores just before them.
AM_CFLAGS = -std=c11 -pthread -fno-semantic-interposition -fno-plt -fno-tree-slp-vectorize \
	$(WARNINGS) $(WERROR)
AM_CXXFLAGS = -std=c++17 -pthread -Wall -Wextra -Wpedantic $(WERROR)

PLUGIN_LDFLAGS = -module -avoid-version -shared -Wl,--no-undefined \
	-export-symbols-regex '^tickbox_plugin_describe$$'
TEST_PLUGIN_LDFLAGS = $(PLUGIN_LDFLAGS) -rpath /nowhere

bin_PROGRAMS =
libexec_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
plugin_LTLIBRARIES =
TESTS =
EXTRA_DIST = autogen.sh quickstart.sh
CLEANFILES =

pkginclude_HEADERS = core/include/tickbox/tickbox.h core/include/tickbox/plugin.h \
	core/include/tickbox/store.h core/include/tickbox/tickbox.hpp

noinst_LTLIBRARIES = core/libcore.la
core_libcore_la_SOURCES =
core_libcore_la_LIBADD = $(INIH_LIBS)

# The library is the core with all but tickbox.h's functions hidden. When a release adds to them,
# the first and the last number of -version-info both rise, and the soname stays.
lib_LTLIBRARIES = core/libtickbox.la
core_libtickbox_la_SOURCES =
core_libtickbox_la_LIBADD = core/libcore.la
core_libtickbox_la_LDFLAGS = -shared -version-info 2:0:1 -Wl,--no-undefined \
	-Wl,--version-script=$(srcdir)/core/libtickbox.map
EXTRA_core_libtickbox_la_DEPENDENCIES = core/libtickbox.map
EXTRA_DIST += core/libtickbox.map

include core/packages.am
include core/util/build.am
include core/time/build.am
include core/schedule/build.am
include core/process/build.am
include core/engine/build.am
include core/event/build.am
include core/runlog/build.am
include core/job/build.am
include core/store/build.am
include core/inspect/build.am
include core/plugin/build.am
include core/config/build.am
include core/render/build.am
include core/api/build.am
include core/cli/build.am
include plugins/executors/build.am
include plugins/stores/build.am
include plugins/listeners/build.am
include jobs/build.am
include conf/install.am
include conf/build.am
include conf/debian.am
include docs/build.am
include tests/build.am

# Nothing reads a plugin's .la file, and without it libtool cannot uninstall the plugin.
installed_plugins = $(addprefix '$(DESTDIR)$(plugindir)'/,$(notdir $(plugin_LTLIBRARIES)))
own_folders = $(plugindir) $(pkgincludedir) $(configdir) $(statedir) $(pkgdatadir) \
	$(executorexamplesdir) $(examplesdir) $(docdir) $(cmakedir)

install-data-hook:
	rm -f $(installed_plugins)
	$(MEND_INSTALLED_LINKS)

uninstall-hook:
	rm -f $(installed_plugins:.la=.so)
	rmdir $(foreach folder,$(own_folders),'$(DESTDIR)$(folder)') 2>/dev/null || true
