/*
 * One x86-64 ELF object. Opening reads only its headers; CFI, instructions and control flow are
 * filled in when first asked for, and then never change. All calls but the two that say otherwise
 * may come from any thread. Addresses are the object's own (vaddr), before any load bias.
 */
#ifndef PF_CODE_OBJECT_H
#define PF_CODE_OBJECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/build_id.h"
#include "base/error.h"

struct pf_object;

struct pf_segment {
	uint64_t vaddr;
	uint64_t file_off;
	uint64_t size; /* of the part in the file, which is all there */
	bool executable;
};

/* Maps a regular file. The descriptor stays the caller's and may be closed at once. */
struct pf_error *pf_object_open(int fd, struct pf_object **ret);

/* As above, from a private copy of the bytes. */
struct pf_error *pf_object_from_memory(const void *image, size_t size, struct pf_object **ret);

/* Not thread-safe. */
void pf_object_destroy(struct pf_object *object);

/* Where it was opened, beside which its debug information may be. Only before it is shared. */
void pf_object_set_path(struct pf_object *object, const char *path);

/* Whether neither it nor its debug file has a full symbol table. By one thread at a time. */
bool pf_object_is_stripped(const struct pf_object *object);

/* Takes over a separate debug file, for its .debug_frame. Only before the object is shared. */
void pf_object_attach_debug(struct pf_object *object, struct pf_object *debug);
struct pf_object *pf_object_debug(const struct pf_object *object);

/* Gives code without CFI functions and rows too. Only before the object is shared. */
void pf_object_read_bare_code(struct pf_object *object);

/* Whether .eh_frame has the search table that perf's libunwind needs. Once it has functions. */
bool pf_object_has_frame_index(const struct pf_object *object);

/* The vaddr of the file's first byte, by its first segment. */
uint64_t pf_object_base(const struct pf_object *object);

/* Whether vaddr is in a page that is loaded further from its place in the file than the headers. */
bool pf_object_is_shifted_data(const struct pf_object *object, uint64_t vaddr);

const struct pf_build_id *pf_object_build_id(const struct pf_object *object);

/* LINUX_VERSION_CODE, which a vdso notes; or 0. */
uint32_t pf_object_kernel_version(const struct pf_object *object);

/* A hash of the file, by which objects sort alike in every run. */
uint64_t pf_object_identity(const struct pf_object *object);

/* Where a process starts; 0 in a library or a JIT's object, whatever its header says. */
uint64_t pf_object_entry(const struct pf_object *object);

/* The name and CRC-32 in .gnu_debuglink, or NULL. */
const char *pf_object_debuglink(const struct pf_object *object, uint32_t *ret_crc);

/* The whole file, read-only. */
const uint8_t *pf_object_image(const struct pf_object *object, size_t *ret_size);

/* So large that a pass over all its code takes longer than a short recording's repair. */
bool pf_object_is_large(const struct pf_object *object);

/* Among its constants; of very many, among the first megabytes. */
bool pf_object_has_text(struct pf_object *object, const char *text);

bool pf_object_has_go(struct pf_object *object);

/* The load bias (address - vaddr) of an executable mapping; false if no code lies in it. */
bool pf_object_bias(const struct pf_object *object, uint64_t start, uint64_t len, uint64_t pgoff,
		    uint64_t *ret);

/* The segment that loads vaddr from the file, or NULL. */
const struct pf_segment *pf_object_segment(const struct pf_object *object, uint64_t vaddr);

/* Up to `wanted` bytes that the file loads at vaddr, or NULL. */
const uint8_t *pf_object_bytes(const struct pf_object *object, uint64_t vaddr, size_t wanted,
			       size_t *ret_len);

enum pf_boundary {
	PF_BOUNDARY_UNKNOWN, /* no CFI there, or the function does not decode */
	PF_BOUNDARY_START,
	PF_BOUNDARY_INSIDE,
};

/* Whether an instruction starts at vaddr, decoding forwards from the start of its function. */
enum pf_boundary pf_object_boundary(struct pf_object *object, uint64_t vaddr);

/* The start of the function (FDE or PLT stub) that covers vaddr. */
bool pf_object_function_start(struct pf_object *object, uint64_t vaddr, uint64_t *ret);

/* For people: "sub $0x28, %rsp" and "cfa=rsp+48 rbp=[cfa-16] rip=[cfa-8]". False if unknown. */
bool pf_object_describe_instruction(struct pf_object *object, uint64_t vaddr, char *ret,
				    size_t size);
bool pf_object_describe_cfi(struct pf_object *object, uint64_t vaddr, char *ret, size_t size);

#endif
