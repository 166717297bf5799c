AC_PREREQ([2.70])
AC_INIT([tickbox], [2.0.0])
AC_CONFIG_SRCDIR([core/include/tickbox/tickbox.h])
AC_CONFIG_AUX_DIR([.build/aux])
AC_CONFIG_MACRO_DIRS([.build/m4])
AC_CONFIG_HEADERS([config.h])

m4_divert_text([DEFAULTS], [
# Autoconf removes "core" after its checks, meaning a core dump. Here that is the source folder.
rm ()
{
  for tb_argument; do
    shift
    test "$tb_argument" = core || set -- "$[]@" "$tb_argument"
  done
  command rm "$[]@"
}])

AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability tar-ustar])
AM_SILENT_RULES([yes])

dnl ---- Tools ------------------------------------------------------------------------------------

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [AC_MSG_ERROR([objcopy is missing (Debian package: binutils)])])
LT_INIT([disable-static dlopen])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing (Debian package: pkg-config)])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing (Debian package: pkg-config)])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

dnl ---- The system -------------------------------------------------------------------------------

dnl docs/installing.md names these minimums.
AC_DEFUN([TB_TOO_OLD],
  [AC_MSG_ERROR([$1. tickbox needs Linux with glibc 2.34 or musl 1.2.3, or later.])])

AC_CHECK_FUNCS([dlopen epoll_create1 getentropy memfd_create pthread_getname_np \
    pthread_timedjoin_np secure_getenv timerfd_create], [],
  [TB_TOO_OLD([The C library lacks $ac_func()])])
AC_CHECK_DECL([SYS_close_range], [],
  [AC_MSG_ERROR([the headers of Linux 5.9 or later are missing (Debian package: linux-libc-dev)])],
  [[#include <sys/syscall.h>]])

dnl On a 32-bit machine, glibc has to be asked for dates past 2038 and for files past 2 GiB.
AC_CACHE_CHECK([for the flags that give time_t and off_t 64 bits], [tb_cv_wide_types], [
  tb_cv_wide_types=unknown
  tb_saved=$CPPFLAGS
  for tb_flags in '' '-D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64'; do
    CPPFLAGS="$tb_saved $tb_flags"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <sys/types.h>
        _Static_assert(sizeof(time_t) == 8 && sizeof(off_t) == 8, "");]])],
      [tb_cv_wide_types=${tb_flags:-none}; break])
  done
  CPPFLAGS=$tb_saved])
AS_CASE([$tb_cv_wide_types],
  [unknown], [TB_TOO_OLD([The C library has no 64-bit time_t])],
  [none], [],
  [AC_SUBST([WIDE_TYPES], [$tb_cv_wide_types])])

dnl Some 32-bit processors need a library for atomic operations on 64 bits.
AC_CACHE_CHECK([for the library with 64-bit atomics], [tb_cv_atomics], [
  tb_cv_atomics=unknown
  tb_saved=$LIBS
  for tb_library in '' -latomic; do
    LIBS="$tb_saved $tb_library"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <stdatomic.h>
        atomic_llong counter;]], [[return (int)++counter;]])],
      [tb_cv_atomics=${tb_library:-none}; break])
  done
  LIBS=$tb_saved])
AS_CASE([$tb_cv_atomics],
  [unknown], [AC_MSG_ERROR([the compiler has no C11 atomics of 64 bits])],
  [none], [],
  [LIBS="$LIBS $tb_cv_atomics"])

dnl ---- Packages ---------------------------------------------------------------------------------

PKG_CHECK_MODULES([INIH], [inih], [], [AC_MSG_ERROR([inih is missing (Debian package: libinih-dev)])])

dnl What a program links beside the static library.
AC_SUBST([PRIVATE_LIBS], [`echo $INIH_LIBS $LIBS -pthread`])

dnl TB_OPTIONAL_PLUGIN(NAME, FLAGS-PREFIX, MODULE, DEBIAN-PACKAGE)
dnl Adds --with-NAME, the conditional WITH_NAME, and summary_NAME for the closing summary.
AC_DEFUN([TB_OPTIONAL_PLUGIN], [
AC_ARG_WITH([$1],
  [AS_HELP_STRING([--without-$1], [leave out the $1 plugin, which is built if $3 is found])])
AS_IF([test "$with_$1" = no],
  [summary_$1="no (--without-$1)"],
  [PKG_CHECK_MODULES([$2], [$3],
    [summary_$1=yes],
    [AS_IF([test -n "$with_$1"],
      [AC_MSG_ERROR([--with-$1 needs $3, which is missing (Debian package: $4)])],
      [summary_$1="no, $3 is missing (Debian package: $4)"])])])
AM_CONDITIONAL([WITH_]m4_toupper([$1]), [test "$summary_$1" = yes])
])

TB_OPTIONAL_PLUGIN([sqlite], [SQLITE], [sqlite3 >= 3.37], [libsqlite3-dev])
TB_OPTIONAL_PLUGIN([postgres], [POSTGRES], [libpq], [libpq-dev])
TB_OPTIONAL_PLUGIN([prometheus], [MICROHTTPD], [libmicrohttpd >= 0.9.71], [libmicrohttpd-dev])
TB_OPTIONAL_PLUGIN([web], [MICROHTTPD], [libmicrohttpd >= 0.9.71], [libmicrohttpd-dev])
TB_OPTIONAL_PLUGIN([http], [CURL], [libcurl >= 7.80], [libcurl4-openssl-dev])

dnl Only `make check` needs these two, so only it complains.
missing=
PKG_CHECK_MODULES([CUNIT], [cunit], [], [missing="$missing libcunit1-dev"])
AC_LANG_PUSH([C++])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <string>]])], [], [missing="$missing g++"])
AC_LANG_POP([C++])
AS_IF([test -z "$missing"],
  [summary_tests=yes],
  [summary_tests="no, it needs the Debian packages:$missing"])
AC_SUBST([MISSING_TEST_PACKAGES], [$missing])
AM_CONDITIONAL([CAN_TEST], [test -z "$missing"])

dnl ---- Folders ----------------------------------------------------------------------------------

dnl They go into config.h, so that a new prefix rebuilds exactly the files that include it.
tb_expand ()
(
  test "$prefix" = NONE && prefix=$ac_default_prefix
  test "$exec_prefix" = NONE && exec_prefix=$prefix
  eval "folder=\"$[]1\""
  eval "folder=\"$folder\""
  AS_ECHO(["$folder"])
)

AC_SUBST([plugindir], ['${libdir}/tickbox'])
AC_DEFINE_UNQUOTED([TB_PLUGIN_DIR], ["`tb_expand "$libdir"`/tickbox"], [Holds the plugins.])
AC_DEFINE_UNQUOTED([TB_LIBEXEC_DIR], ["`tb_expand "$libexecdir"`"], [Holds tickbox-worker.])
AC_DEFINE_UNQUOTED([TB_CONFIG_DIR], ["`tb_expand "$sysconfdir"`/tickbox"], [Holds tickbox.ini.])

dnl Outside the system's folders, a program must be told where to find the library when it runs.
AS_CASE([`tb_expand "$libdir"`],
  [/usr/lib | /usr/lib/* | /usr/lib64 | /lib | /lib/* | /lib64], [],
  [AC_SUBST([PC_RPATH], [' -Wl,-rpath,${libdir}'])])

AC_CONFIG_FILES([Makefile core/tickbox.pc])
AC_OUTPUT

cat <<SUMMARY

tickbox $PACKAGE_VERSION

  prefix           $prefix
  plugins          `tb_expand "$libdir"`/tickbox
  configuration    `tb_expand "$sysconfdir"`/tickbox/tickbox.ini

  executors        single-thread, thread-pool, non-overlapping-pool
  jobs             command, counter, mail, print, sleep
  http job         $summary_http
  sqlite store     $summary_sqlite
  postgres store   $summary_postgres
  prometheus       $summary_prometheus
  web page         $summary_web

  make check       $summary_tests

SUMMARY
