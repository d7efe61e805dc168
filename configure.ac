AC_PREREQ([2.69])
AC_INIT([Bora], [0.1.0], [], [bora])
AC_CONFIG_SRCDIR([src/base/log.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
: "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AC_C_BIGENDIAN([AC_MSG_ERROR([Bora needs a little-endian machine])], [:])

PKG_CHECK_MODULES([DEPS],
  [glib-2.0 >= 2.68 gio-2.0 gobject-2.0 thrift_c_glib json-c yaml-0.1 sqlite3 libarchive libzip zlib libzmq
   libmicrohttpd >= 0.9.74])
AC_CHECK_LIB([zookeeper_mt], [zookeeper_init], [DEPS_LIBS="$DEPS_LIBS -lzookeeper_mt"],
  [AC_MSG_ERROR([the ZooKeeper C client is missing: run scripts/setup])])
PKG_CHECK_MODULES([CHECK], [check >= 0.15])
AC_SEARCH_LIBS([dlopen], [dl])

AC_PATH_PROG([THRIFT], [thrift])
AS_IF([test -z "$THRIFT"], [AC_MSG_ERROR([the Thrift compiler is missing: run scripts/setup])])

AC_ARG_VAR([JAVA_HOME], [the JDK (17 or later) that builds the Java bridge])
AS_IF([test -z "$JAVA_HOME"], [
  AC_PATH_PROG([JAVAC_ON_PATH], [javac])
  AS_IF([test -n "$JAVAC_ON_PATH"], [JAVA_HOME=$(dirname "$(dirname "$(readlink -f "$JAVAC_ON_PATH")")")])])
AS_IF([test -f "$JAVA_HOME/include/jni.h"], [], [AC_MSG_ERROR([no JDK found: run scripts/setup, or set JAVA_HOME])])

AC_ARG_WITH([storm],
  [AS_HELP_STRING([--with-storm=DIR], [a Storm home whose lib-worker the bridge compiles against @<:@./storm@:>@])],
  [STORM_DIR=$(realpath -m "$withval")], [STORM_DIR=$PWD/storm])
AC_SUBST([STORM_DIR])

AC_ARG_WITH([sanitizer],
  [AS_HELP_STRING([--with-sanitizer=LIST], [build with -fsanitize=LIST, such as address,undefined or thread])],
  [SANITIZER_FLAGS="-fsanitize=$withval -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])
AM_CONDITIONAL([THREAD_SANITIZER], [test "$with_sanitizer" = thread])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
