AC_INIT([tickbox], [1.0.0])
AC_CONFIG_SRCDIR([core/include/tickbox/tickbox.h])
AC_CONFIG_AUX_DIR([.build/aux])
AC_CONFIG_MACRO_DIRS([.build/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static dlopen])

PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([CUNIT], [cunit])
PKG_CHECK_MODULES([SQLITE], [sqlite3], [with_sqlite=yes], [with_sqlite=no])
PKG_CHECK_MODULES([POSTGRES], [libpq], [with_postgres=yes], [with_postgres=no])
PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd], [with_prometheus=yes], [with_prometheus=no])
AM_CONDITIONAL([WITH_SQLITE], [test "$with_sqlite" = yes])
AM_CONDITIONAL([WITH_POSTGRES], [test "$with_postgres" = yes])
AM_CONDITIONAL([WITH_PROMETHEUS], [test "$with_prometheus" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
