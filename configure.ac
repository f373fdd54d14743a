AC_PREREQ([2.69])
AC_INIT([pebs-fixup], [0.1.0])
AC_CONFIG_SRCDIR([src/base/error.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
: ${ARFLAGS=cr}
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AC_C_BIGENDIAN([AC_MSG_ERROR([pebs-fixup needs a little-endian host])])

dnl PF_NEED(header, library, function, package): link it, or note the package as missing.
missing_packages=
AC_DEFUN([PF_NEED], [
	pf_found=no
	AC_CHECK_HEADER([$1], [AC_SEARCH_LIBS([$3], [$2], [pf_found=yes])])
	AS_IF([test $pf_found = no], [missing_packages="$missing_packages $4"])
])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([powf], [m])
PF_NEED([gelf.h], [elf], [elf_memory], [libelf-dev])
PF_NEED([elfutils/libdw.h], [dw], [dwarf_cfi_addrframe], [libdw-dev])
PF_NEED([libunwind-x86_64.h], [unwind-x86_64], [_Ux86_64_init_remote], [libunwind-dev])
PF_NEED([zlib.h], [z], [crc32_z], [zlib1g-dev])
PF_NEED([zstd.h], [zstd], [ZSTD_compressStream2], [libzstd-dev])
PF_NEED([lzma.h], [lzma], [lzma_auto_decoder], [liblzma-dev])
PF_NEED([Zydis/Zydis.h], [Zydis], [ZydisDecoderDecodeInstruction], [libzydis-dev])
PF_NEED([json-c/json.h], [json-c], [json_object_new_uint64], [libjson-c-dev])
AC_CHECK_DECLS([basename(char *)], [], [], [[#include <string.h>]])
dnl Red Hat's binutils-devel has the header without a directory.
AC_CHECK_HEADER([libiberty/demangle.h], [demangle_h=libiberty/demangle.h], [demangle_h=demangle.h])
AC_DEFINE_UNQUOTED([PF_DEMANGLE_H], [<$demangle_h>], [The header of libiberty's demangler.])
PF_NEED([$demangle_h], [iberty], [cplus_demangle], [libiberty-dev])
PF_NEED([protobuf-c/protobuf-c.h], [protobuf-c], [protobuf_c_message_pack], [libprotobuf-c-dev])
AC_CHECK_PROGS([PROTOC], [protoc-c])
AS_IF([test -z "$PROTOC"], [missing_packages="$missing_packages protobuf-c-compiler"])
AC_CHECK_HEADER([uthash.h], [], [missing_packages="$missing_packages uthash-dev"])
dnl The debuginfod client is loaded only when asked for: it brings curl and TLS with it.
PF_NEED([elfutils/debuginfod.h], [dl], [dlopen], [libdebuginfod-dev])
AS_IF([test -n "$missing_packages"], [AC_MSG_ERROR([libraries are missing (Zydis must be version 4).
On Debian or Ubuntu: apt-get install$missing_packages])])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no
	AC_MSG_WARN([make check needs Check. On Debian or Ubuntu: apt-get install check])])
AM_CONDITIONAL([HAVE_CHECK], [test $have_check = yes])

AC_CHECK_HEADER([capstone/capstone.h], [], [AC_MSG_WARN([the simulator, for make check and the demo,
needs Capstone. On Debian or Ubuntu: apt-get install libcapstone-dev])])

WARN_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@],
	[build with -fsanitize=LIST (default address,undefined)])], [], [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
	[SANITIZER_CFLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_CFLAGS])
AC_SUBST([SANITIZERS], [$enable_sanitizers])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
