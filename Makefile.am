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

## Reading code, and repairing stacks

libpebsfixup_a_SOURCES += \
	include/base/array.h src/base/array.c \
	include/base/build_id.h src/base/build_id.c \
	include/base/bytes.h \
	include/base/error.h src/base/error.c \
	include/base/fault.h src/base/fault.c \
	include/base/lazy.h \
	include/base/maths.h \
	include/base/memo.h src/base/memo.c \
	include/base/files.h src/base/files.c \
	include/base/shell.h src/base/shell.c \
	include/code/bare.h src/code/bare.c \
	include/code/elf_symbols.h src/code/elf_symbols.c \
	include/code/plain_frame.h \
	include/code/point.h src/code/point.c \
	include/code/sframe.h src/code/sframe.c \
	include/code/bindings.h src/code/bindings.c \
	include/code/cfi.h src/code/cfi.c \
	src/code/describe_cfi.c \
	include/code/flow.h src/code/flow.c \
	include/code/listing.h src/code/listing.c \
	include/code/summary.h src/code/summary.c \
	src/code/frame_state.c \
	include/code/function.h src/code/function.c \
	include/code/go.h src/code/go.c \
	include/code/instruction.h src/code/instruction.c \
	src/code/jump_table.c \
	include/code/object.h src/code/object.c \
	include/code/object_private.h \
	include/code/pages.h src/code/pages.c \
	include/code/pairs.h src/code/pairs.c \
	include/code/references.h src/code/references.c \
	include/code/register.h src/code/register.c \
	include/code/section.h src/code/section.c \
	include/code/shapes.h src/code/shapes.c \
	include/code/thunk.h src/code/thunk.c \
	include/process/link.h src/process/link.c \
	include/process/space.h \
	include/unwind/capture.h \
	include/unwind/expression.h src/unwind/expression.c \
	include/unwind/jit.h src/unwind/jit.c \
	include/unwind/roots.h src/unwind/roots.c \
	include/unwind/step.h src/unwind/step.c \
	include/unwind/unwind.h src/unwind/unwind.c \
	include/deduce/chain.h src/deduce/chain.c \
	include/deduce/leaf.h src/deduce/leaf.c \
	include/deduce/observation.h \
	include/deduce/one_step.h src/deduce/one_step.c \
	include/deduce/returns.h src/deduce/returns.c \
	include/model/address.h src/model/address.c \
	include/model/anchors.h \
	include/model/branches.h src/model/branches.c \
	include/model/calls.h src/model/calls.c \
	include/model/callees.h src/model/callees.c \
	include/model/counts.h \
	include/model/returns.h src/model/returns.c \
	include/model/workspace.h src/model/workspace.c \
	src/model/fitted.c \
	include/model/path_sums.h src/model/path_sums.c \
	include/model/history.h src/model/history.c \
	include/model/innermost.h src/model/innermost.c \
	include/model/model.h src/model/model.c \
	include/model/frame_paths.h src/model/frame_paths.c \
	include/model/parameters.h \
	include/model/paths.h src/model/paths.c \
	include/model/query.h \
	include/model/recorded.h \
	include/model/registers.h src/model/registers.c \
	include/model/score.h src/model/score.c \
	include/model/skid.h src/model/skid.c \
	include/model/slots.h src/model/slots.c \
	include/model/terms.h \
	include/model/walk.h src/model/walk.c \
	include/search/posterior_cache.h src/search/posterior_cache.c \
	include/search/sample.h src/search/sample.c \
	include/model/sites.h src/model/sites.c \
	include/search/chain.h src/search/chain.c \
	include/search/caller_tree.h src/search/caller_tree.c \
	include/search/confidence.h src/search/confidence.c \
	include/search/cutoffs.h src/search/cutoffs.c \
	include/search/dump.h src/search/dump.c \
	include/search/answer.h \
	include/search/ask.h src/search/ask.c \
	include/search/lateness.h \
	include/search/callers.h src/search/callers.c \
	include/search/tilt.h src/search/tilt.c \
	include/search/holes.h src/search/holes.c \
	include/search/parents.h src/search/parents.c \
	include/search/posterior.h src/search/posterior.c \
	include/search/propose.h src/search/propose.c \
	include/search/queries.h src/search/queries.c \
	include/learn/gather.h src/learn/gather.c \
	include/learn/learner.h src/learn/learner.c \
	include/learn/notes.h \
	include/learn/length.h src/learn/length.c \
	include/learn/precedents.h src/learn/precedents.c \
	include/learn/regime.h src/learn/regime.c \
	include/learn/train.h src/learn/train.c \
	include/repair/audit.h src/repair/audit.c \
	include/repair/balance.h src/repair/balance.c \
	include/repair/review.h src/repair/review.c \
	include/repair/opinion.h src/repair/opinion.c \
	include/repair/choices.h src/repair/choices.c \
	include/repair/doubt.h src/repair/doubt.c \
	include/repair/build.h src/repair/build.c \
	include/repair/chains.h src/repair/chains.c \
	include/repair/decide.h src/repair/decide.c \
	include/repair/deduced.h src/repair/deduced.c \
	include/repair/earlier.h src/repair/earlier.c \
	include/repair/engine.h src/repair/engine.c \
	include/repair/judge.h src/repair/judge.c \
	include/repair/judgement.h \
	include/repair/policy.h \
	include/repair/rewrite.h src/repair/rewrite.c \
	include/repair/unchanged.h src/repair/unchanged.c \
	include/repair/verdict.h src/repair/verdict.c \
	include/complete/slot_index.h src/complete/slot_index.c \
	include/complete/completer.h src/complete/completer.c \
	include/complete/join.h src/complete/join.c \
	include/complete/lives.h src/complete/lives.c \
	include/complete/origins.h src/complete/origins.c \
	include/complete/span.h src/complete/span.c \
	include/process/launch.h src/process/launch.c \
	include/unwind/stack.h \
	include/rewrite/rebuild.h src/rewrite/rebuild.c \
	include/process/callers.h src/process/callers.c \
	include/code/traces.h src/code/traces.c

## perf.data, the passes over it, and the fuzzers

libpebsfixup_a_SOURCES += \
	include/perfdata/block.h src/perfdata/block.c \
	include/perfdata/compression.h src/perfdata/compression.c \
	include/perfdata/cursor.h \
	include/perfdata/event.h src/perfdata/event.c \
	include/perfdata/features.h src/perfdata/features.c \
	include/perfdata/file.h src/perfdata/file.c \
	include/perfdata/format.h \
	include/perfdata/header.h src/perfdata/header.c \
	include/perfdata/input.h src/perfdata/input.c \
	include/perfdata/packer.h src/perfdata/packer.c \
	include/perfdata/preamble.h src/perfdata/preamble.c \
	include/perfdata/precopy.h src/perfdata/precopy.c \
	include/perfdata/reader.h src/perfdata/reader.c \
	include/perfdata/record.h \
	include/perfdata/sample.h src/perfdata/sample.c \
	include/perfdata/scratch.h src/perfdata/scratch.c \
	include/perfdata/sideband.h src/perfdata/sideband.c \
	include/perfdata/output.h src/perfdata/output.c \
	include/perfdata/original.h src/perfdata/original.c \
	include/perfdata/descent.h src/perfdata/descent.c \
	include/perfdata/replace.h src/perfdata/replace.c \
	include/perfdata/trailer.h src/perfdata/trailer.c \
	include/perfdata/unpacker.h src/perfdata/unpacker.c \
	include/perfdata/window.h src/perfdata/window.c \
	include/perfdata/writer.h src/perfdata/writer.c \
	include/run/batch.h \
	include/run/classify.h src/run/classify.c \
	include/run/clues.h src/run/clues.c \
	include/run/deferred.h src/run/deferred.c \
	include/run/feed.h src/run/feed.c \
	include/run/horizon.h src/run/horizon.c \
	include/run/read_ahead.h src/run/read_ahead.c \
	include/run/marks.h src/run/marks.c \
	include/run/resolver.h src/run/resolver.c \
	include/run/training.h src/run/training.c \
	include/run/pipeline.h src/run/pipeline.c \
	include/run/registers.h src/run/registers.c \
	include/run/repairer.h src/run/repairer.c \
	include/run/reservoir.h src/run/reservoir.c \
	include/run/run.h src/run/run.c \
	include/run/scan.h src/run/scan.c \
	include/run/session.h src/run/session.c

if HAVE_CHECK
PERFDATA_UNIT_TESTS = \
	tests/unit/classify_test \
	tests/unit/packer_test \
	tests/unit/pipeline_test \
	tests/unit/reader_test \
	tests/unit/reservoir_test \
	tests/unit/sample_test
check_PROGRAMS += $(PERFDATA_UNIT_TESTS)
TESTS += $(PERFDATA_UNIT_TESTS)
endif

RECORDING_TESTS = \
	tests/cli/containers.sh \
	tests/cli/corruption.sh \
	tests/cli/damage.sh \
	tests/cli/faults.sh \
	tests/cli/fuzz.sh \
	tests/cli/live-perf.sh \
	tests/cli/pass-through.sh \
	tests/cli/real-recordings.sh \
	tests/cli/released.sh \
	tests/cli/resolve.sh \
	tests/cli/streaming.sh
TESTS += $(RECORDING_TESTS)
EXTRA_DIST += $(RECORDING_TESTS) tests/fuzz tests/recordings

# Each tests/fuzz/NAME_fuzzer.c is a fuzz target, and NAME_seeds.sh beside it makes its seeds.
# `make check` replays it with the usual compiler; `make fuzz` builds all anew with libFuzzer.
FUZZERS = $(patsubst $(srcdir)/tests/fuzz/%_fuzzer.c,%,$(wildcard $(srcdir)/tests/fuzz/*_fuzzer.c))
FUZZ_CC = clang
FUZZ_CFLAGS = -O2 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS = 60
FUZZ_FLAGS =

fuzz_headers = $(wildcard $(srcdir)/include/*/*.h $(srcdir)/tests/fuzz/*.h)
fuzz_objects = $(patsubst %.c,fuzz/%.o,$(filter %.c,$(libpebsfixup_a_SOURCES)))
fuzz_compile = $(FUZZ_CC) $(DEFS) -I. $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11 -pthread $(FUZZ_CFLAGS)
# A target may stand in for a function of the library's.
fuzz_libs = -Wl,--allow-multiple-definition $(LIBS)
check_DATA = $(FUZZERS:%=fuzz/%_replay)

fuzz/%_replay: $(srcdir)/tests/fuzz/%_fuzzer.c $(srcdir)/tests/fuzz/replay.c $(fuzz_headers) \
		libpebsfixup.a
	$(AM_V_CCLD)$(MKDIR_P) fuzz && $(COMPILE) $(LDFLAGS) -o $@ $(filter %.c %.a,$^) $(fuzz_libs)

# The inference compares weights, not bytes of the input, and tracing that takes most of a run.
fuzz_coverage = -fsanitize=fuzzer-no-link \
	$(if $(filter model/% search/%,$*),-fno-sanitize-coverage=trace-cmp)

fuzz/src/%.o: $(srcdir)/src/%.c $(fuzz_headers)
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(fuzz_compile) $(fuzz_coverage) -c -o $@ $<

fuzz/libpebsfixup.a: $(fuzz_objects)
	$(AM_V_AR)rm -f $@ && $(AR) $(ARFLAGS) $@ $^

fuzz/%_fuzzer: $(srcdir)/tests/fuzz/%_fuzzer.c fuzz/libpebsfixup.a
	$(AM_V_CCLD)$(fuzz_compile) -fsanitize=fuzzer -o $@ $^ $(fuzz_libs)

.PRECIOUS: fuzz/src/%.o fuzz/%_fuzzer
fuzz-%: fuzz/%_fuzzer skidsim$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/fuzz/run.sh $* \
		-max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS)

.PHONY: fuzz clean-fuzz
fuzz: $(FUZZERS:%=fuzz-%)

clean-local: clean-fuzz
clean-fuzz:
	rm -rf fuzz

## Processes, reports and the command line

libpebsfixup_a_SOURCES += \
	include/base/hash.h \
	include/code/dwarf_file.h src/code/dwarf_file.c \
	include/code/lines.h src/code/lines.c \
	include/code/mini_debug_info.h src/code/mini_debug_info.c \
	include/code/symbol_table.h src/code/symbol_table.c \
	include/code/symbols.h src/code/symbols.c \
	include/process/binaries.h src/process/binaries.c \
	include/process/debug_file.h src/process/debug_file.c \
	include/process/debuginfod.h src/process/debuginfod.c \
	include/process/elf_files.h src/process/elf_files.c \
	include/process/finding.h \
	include/process/finder.h src/process/finder.c \
	include/process/history.h src/process/history.c \
	include/process/image.h src/process/image.c \
	include/process/layout.h src/process/layout.c \
	include/process/jit_map.h src/process/jit_map.c \
	include/process/kallsyms.h src/process/kallsyms.c \
	include/process/processes.h \
	include/process/spaces.h src/process/spaces.c include/process/view.h src/process/view.c \
	include/unwind/eh_index.h src/unwind/eh_index.c \
	include/unwind/libunwind_check.h src/unwind/libunwind_check.c \
	include/report/cause.h src/report/cause.c \
	include/report/language.h src/report/language.c \
	include/report/obstacle.h src/report/obstacle.c \
	include/report/cure.h src/report/cure.c \
	include/report/diagnosis.h src/report/diagnosis.c \
	src/report/advice_causes.c \
	include/report/counts.h src/report/counts.c \
	include/report/explain.h src/report/explain.c \
	include/report/location.h src/report/location.c \
	include/report/sites.h src/report/sites.c \
	include/report/doubts.h src/report/doubts.c src/report/advice_shares.c \
	include/report/profile.h src/report/profile.c \
	include/report/text.h src/report/text.c \
	include/report/verification.h src/report/verification.c \
	include/report/outcome.h src/report/gates.c src/report/json.c \
	include/report/json_values.h src/report/json_values.c src/report/summary.c \
	include/report/report.h src/report/report.c \
	include/report/results.h src/report/results.c \
	include/report/adviser.h src/report/adviser.c \
	src/report/advice_binaries.c src/report/advice_reasons.c src/report/advice_recording.c \
	include/report/sample.h \
	include/export/advice.h src/export/advice.c \
	include/export/export.h src/export/export.c \
	include/export/flamegraph.h src/export/flamegraph.c src/export/flamegraph_assets.c \
	include/export/gzip.h src/export/gzip.c \
	include/export/names.h src/export/names.c \
	include/export/picture.h src/export/picture.c \
	include/export/pprof.h src/export/pprof.c \
	include/export/selection.h src/export/selection.c \
	include/export/stacks.h src/export/stacks.c \
	include/export/top.h src/export/top.c

nodist_libpebsfixup_a_SOURCES = src/export/pprof.pb-c.c
generated_headers = src/export/pprof.pb-c.h src/export/flamegraph.css.inc src/export/flamegraph.js.inc
CLEANFILES += src/export/pprof.pb-c.c $(generated_headers)
EXTRA_DIST += src/export/pprof.proto src/export/flamegraph.css src/export/flamegraph.js

src/%.pb-c.c src/%.pb-c.h: $(srcdir)/src/%.proto
	$(AM_V_GEN)$(PROTOC) --proto_path=$(srcdir) --c_out=. src/$*.proto

as_initialiser = $(AM_V_GEN)$(MKDIR_P) $(@D) && { od -An -v -td1 $< && echo 0; } | sed -E 's/[0-9]+/&,/g' >$@

src/%.inc: $(srcdir)/src/%
	$(as_initialiser)

# BUILT_SOURCES would serve only the standard targets.
.PHONY: generated
generated $(foreach name,pprof flamegraph_assets,src/export/$(name).$(OBJEXT) fuzz/src/export/$(name).o): \
	$(generated_headers)

bin_PROGRAMS += pebs-perf
pebs_perf_LDADD = libpebsfixup.a
pebs_perf_SOURCES = \
	include/wrapper/child.h src/wrapper/child.c \
	include/wrapper/fixup.h src/wrapper/fixup.c \
	include/wrapper/perf.h src/wrapper/perf.c \
	include/wrapper/record_files.h src/wrapper/record_files.c \
	include/wrapper/record_stream.h src/wrapper/record_stream.c \
	include/wrapper/request.h src/wrapper/request.c \
	include/wrapper/selftest.h src/wrapper/selftest.c \
	include/selftest/contexts.h src/selftest/contexts.c \
	include/selftest/finding.h src/selftest/finding.c \
	include/selftest/fold.h src/selftest/fold.c \
	include/selftest/grade.h src/selftest/grade.c \
	include/selftest/truth.h src/selftest/truth.c \
	src/cli/files.c src/cli/sink.c \
	src/wrapper/main.c

# The self-test's program is part of pebs-perf, in two builds. Its flags are its own: it has no C
# library, and maps its first segment as all its code.
workload_sources = src/workload/parts.c src/workload/start.c include/workload/arena.h include/workload/parts.h
workloads = src/workload/plain src/workload/framed
workload_initialisers = $(addsuffix .inc,$(workloads))
workload_flags_plain = -fomit-frame-pointer
workload_flags_framed = -fno-omit-frame-pointer
EXTRA_DIST += $(workload_sources)
CLEANFILES += $(workloads) $(workload_initialisers)

$(workloads): $(addprefix $(srcdir)/,$(workload_sources))
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -std=gnu11 $(WARN_CFLAGS) -I$(srcdir)/include -O2 \
		$(workload_flags_$(@F)) -ffreestanding -fno-stack-protector -fasynchronous-unwind-tables \
		-fPIE -static-pie -nostdlib -Wl,--eh-frame-hdr,--build-id,-z,noseparate-code,-z,max-page-size=4096 \
		-o $@ $(filter %.c,$^)

$(workload_initialisers): %.inc: %
	$(as_initialiser)

generated src/selftest/contexts.$(OBJEXT): $(workload_initialisers)

bin_PROGRAMS += pebs-fixup
pebs_fixup_LDADD = libpebsfixup.a
pebs_fixup_SOURCES = \
	include/cli/batch.h src/cli/batch.c \
	include/cli/cache_dirs.h src/cli/cache_dirs.c \
	include/cli/files.h src/cli/files.c \
	include/cli/meter.h src/cli/meter.c \
	include/cli/next_steps.h src/cli/next_steps.c \
	include/cli/plan.h src/cli/plan.c \
	include/cli/sink.h src/cli/sink.c \
	include/cli/options.h src/cli/options.c src/cli/conflicts.c \
	src/cli/main.c

interface_tests = \
	tests/cli/batch.sh \
	tests/cli/binaries.sh \
	tests/cli/explain.sh \
	tests/cli/flamegraph.sh \
	tests/cli/kernel.sh \
	tests/cli/pprof.sh \
	tests/cli/in-place.sh \
	tests/cli/in-place-races.sh \
	tests/cli/originals.sh \
	tests/cli/messages.sh \
	tests/cli/names.sh \
	tests/cli/pebs-perf.sh \
	tests/cli/pebs-perf-commands.sh \
	tests/cli/pebs-perf-originals.sh \
	tests/cli/pebs-perf-process.sh \
	tests/cli/perf-made.sh \
	tests/cli/selftest.sh \
	tests/cli/selftest-simulated.sh \
	tests/cli/shares.sh \
	tests/cli/top.sh \
	tests/cli/rivals.sh tests/cli/siblings.sh tests/cli/unseen.sh \
	tests/cli/challenge.sh \
	tests/cli/shortage.sh \
	tests/cli/usage.sh \
	tests/cli/users-files.sh \
	tests/cli/verify.sh
TESTS += $(interface_tests)
EXTRA_DIST += $(interface_tests) tests/cli/failing_malloc.c tests/cli/visit.py \
	tests/cli/file_system.c tests/cli/replacing.sh tests/cli/jitdump.c tests/unit/support.h

if HAVE_CHECK
interface_unit_tests = tests/unit/report_test tests/unit/spaces_test tests/unit/verification_test
check_PROGRAMS += $(interface_unit_tests)
TESTS += $(interface_unit_tests)
endif

## The simulator, accuracy and speed

# The skid simulator links nothing of the product's, so that it cannot share its mistakes.
check_PROGRAMS += skidsim
skidsim_SOURCES = \
	tests/sim/container.c tests/sim/container.h \
	tests/sim/go_unwind.c tests/sim/go_unwind.h \
	tests/sim/header.c tests/sim/header.h \
	tests/sim/instruction.c tests/sim/instruction.h \
	tests/sim/live_unwind.c tests/sim/live_unwind.h \
	tests/sim/main.c \
	tests/sim/procfs.c tests/sim/procfs.h \
	tests/sim/recording.c tests/sim/recording.h \
	tests/sim/sample.c tests/sim/sample.h \
	tests/sim/skid.c tests/sim/skid.h \
	tests/sim/space.c tests/sim/space.h \
	tests/sim/spec.c tests/sim/spec.h \
	tests/sim/support.c tests/sim/support.h \
	tests/sim/task.c tests/sim/task.h \
	tests/sim/tracer.c tests/sim/tracer.h \
	tests/sim/truth.c tests/sim/truth.h \
	tests/sim/vdso.c tests/sim/vdso.h
skidsim_LDADD = -lcapstone
# It has no threads, and ThreadSanitizer would start one in the child before that can exec.
skidsim_CFLAGS = $(AM_CFLAGS) -fno-sanitize=thread

EXTRA_DIST += \
	tests/accuracy/accuracy.py tests/accuracy/elf.py tests/accuracy/grades.py \
	tests/accuracy/misses.py tests/accuracy/readers.py tests/accuracy/score.py \
	tests/accuracy/stacks.py tests/accuracy/tables.py tests/accuracy/workloads.py \
	tests/accuracy/profiles.py tests/accuracy/records.py tests/accuracy/results.py \
	tests/accuracy/roots.py tests/accuracy/shown.py tests/accuracy/claims.py tests/accuracy/survey.py \
	tests/accuracy/calibration.py tests/accuracy/fit.py tests/accuracy/fit_corpus.py \
	tests/accuracy/challenge.py tests/accuracy/frame_pointers.py tests/accuracy/generator.py \
	tests/accuracy/completion.py tests/accuracy/kept.py tests/accuracy/browser.py tests/accuracy/figures.py tests/accuracy/parameters.py \
	tests/fixtures/cases tests/fixtures/validation tests/fixtures/survey tests/fixtures/tune \
	tests/cli/claims.sh tests/cli/outputs.sh tests/cli/simulation.sh $(repair_tests)

repair_tests = \
	tests/cli/advice.sh \
	tests/cli/alderlake.sh \
	tests/cli/broken-policies.sh \
	tests/cli/bare-code.sh \
	tests/cli/chains.sh \
	tests/cli/complete.sh \
	tests/cli/diagnosis.sh \
	tests/cli/fit.sh \
	tests/cli/kabylake.sh \
	tests/cli/skipped-callers.sh \
	tests/cli/zen4.sh \
	tests/cli/expected-right.sh \
	tests/cli/gates.sh \
	tests/cli/guards.sh \
	tests/cli/hard-frames.sh \
	tests/cli/validation.sh \
	tests/cli/hidden-callers.sh \
	tests/cli/large-training-set.sh \
	tests/cli/layouts.sh \
	tests/cli/leave-alone.sh \
	tests/cli/lifecycle.sh \
	tests/cli/linking.sh \
	tests/cli/live-binaries.sh \
	tests/cli/look-alikes.sh \
	tests/cli/no-dumps.sh \
	tests/cli/reader-hotspot.sh \
	tests/cli/reader-perf.sh \
	tests/cli/reader-samply.sh \
	tests/cli/regimes.sh \
	tests/cli/runtimes.sh \
	tests/cli/same-accuracy.sh \
	tests/cli/second-run.sh \
	tests/cli/simulator.sh \
	tests/cli/thunks.sh \
	tests/cli/whole-files.sh \
	tests/cli/whole-runtimes.sh
TESTS += $(repair_tests)

SET = validation
CORPUS = corpus
.PHONY: accuracy
accuracy: pebs-fixup$(EXEEXT) skidsim$(EXEEXT)
	python3 -B $(srcdir)/tests/accuracy/accuracy.py --corpus $(CORPUS) --set $(SET) \
		$(if $(KEPT),--kept $(KEPT)) $(ACCURACY_FLAGS)

.PHONY: survey
survey: pebs-fixup$(EXEEXT) skidsim$(EXEEXT)
	python3 -B $(srcdir)/tests/accuracy/accuracy.py --corpus $(CORPUS) --set survey $(ACCURACY_FLAGS)
	$(if $(ACCURACY_FLAGS),,$(MAKE) claims)

.PHONY: claims
claims: pebs-fixup$(EXEEXT)
	python3 -B $(srcdir)/tests/accuracy/claims.py --corpus $(CORPUS)

.PHONY: completion
completion: pebs-fixup$(EXEEXT) skidsim$(EXEEXT)
	python3 -B $(srcdir)/tests/accuracy/completion.py --corpus $(CORPUS) --set $(SET)

.PHONY: frame-pointers
frame-pointers: pebs-fixup$(EXEEXT) skidsim$(EXEEXT)
	python3 -B $(srcdir)/tests/accuracy/frame_pointers.py --corpus $(CORPUS) --set $(SET)

.PHONY: challenge
challenge: pebs-fixup$(EXEEXT) skidsim$(EXEEXT)
	python3 -B $(srcdir)/tests/accuracy/challenge.py --corpus $(CORPUS) $(CHALLENGE_FLAGS)

check_PROGRAMS += gauge
gauge_SOURCES = tests/fit/gauge.c tests/fit/truth.c tests/fit/truth.h

.PHONY: fit
fit: gauge$(EXEEXT) skidsim$(EXEEXT)
	python3 -B $(srcdir)/tests/accuracy/fit.py --corpus $(CORPUS) $(FIT_FLAGS) $(if $(KEPT),--kept $(KEPT))

EXTRA_DIST += bench/bench.py bench/flamegraph.py bench/recordings.py bench/scale.py bench/short-processes.sh

BENCH_RECORDINGS = bench-recordings
.PHONY: bench
bench: pebs-fixup$(EXEEXT) skidsim$(EXEEXT)
	python3 -B $(srcdir)/bench/bench.py --recordings $(BENCH_RECORDINGS) $(BENCH_FLAGS)

.PHONY: bench-flamegraph
bench-flamegraph: pebs-fixup$(EXEEXT)
	python3 -B $(srcdir)/bench/flamegraph.py

.PHONY: figures
figures: pebs-fixup$(EXEEXT) skidsim$(EXEEXT) gauge$(EXEEXT)
	python3 -B $(srcdir)/tests/accuracy/figures.py --corpus $(CORPUS) \
		--recordings $(BENCH_RECORDINGS) $(FIGURES_FLAGS)

distclean-local: distclean-recordings
.PHONY: distclean-recordings
distclean-recordings:
	rm -rf corpus bench-recordings roots

if HAVE_CHECK
engine_unit_tests = \
	tests/unit/array_test \
	tests/unit/audit_test \
	tests/unit/engine_test \
	tests/unit/flow_test \
	tests/unit/instruction_test \
	tests/unit/join_test \
	tests/unit/link_test \
	tests/unit/memo_test \
	tests/unit/score_test \
	tests/unit/unwind_test
check_PROGRAMS += $(engine_unit_tests)
TESTS += $(engine_unit_tests)
check_DATA += tests/unit/instructions.so
endif

traced_sources = tests/unit/traced.c tests/unit/traced.h
tests_unit_engine_test_SOURCES = tests/unit/engine_test.c $(traced_sources)
tests_unit_flow_test_SOURCES = tests/unit/flow_test.c $(traced_sources)
tests_unit_link_test_SOURCES = tests/unit/link_test.c $(traced_sources)
tests_unit_score_test_SOURCES = tests/unit/score_test.c $(traced_sources)
tests_unit_unwind_test_SOURCES = tests/unit/unwind_test.c $(traced_sources)

CLEANFILES += tests/unit/instructions.so
tests/unit/instructions.so: $(srcdir)/tests/fixtures/cases/instructions.s
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -shared -nostdlib -o $@ $<

## Documentation and packaging

dist_man_MANS = man/pebs-fixup.1 man/pebs-perf.1
dist_doc_DATA = README.md
pagesdir = $(docdir)/docs
dist_pages_DATA = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.svg)

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completions/bash/pebs-fixup completions/bash/pebs-perf
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completions/zsh/_pebs-fixup completions/zsh/_pebs-perf

EXTRA_DIST += \
	.ci/run \
	debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	scripts/check-install.sh scripts/demo.sh scripts/install-packages.sh scripts/lib.sh \
	scripts/lint.sh scripts/make-root.sh scripts/packages.txt scripts/record-demo.sh \
	scripts/test.sh scripts/test-systems.sh

documentation_tests = \
	tests/cli/ci-examples.sh \
	tests/cli/completion-bash.sh \
	tests/cli/completion-zsh.sh \
	tests/cli/docs.sh \
	tests/cli/layers.sh \
	tests/cli/assertions.sh \
	tests/cli/examples.sh \
	tests/cli/manual.sh \
	tests/cli/packages.sh
TESTS += $(documentation_tests)
EXTRA_DIST += $(documentation_tests) tests/cli/completion.zsh tests/cli/help.sh

# Redraws the README's picture, less the script and tooltips that are idle in an image.
.PHONY: picture clean-demo
picture: pebs-fixup$(EXEEXT) skidsim$(EXEEXT)
	$(srcdir)/scripts/record-demo.sh ./skidsim$(EXEEXT) demo
	cd demo && ../pebs-fixup$(EXEEXT) pebs.data --flamegraph pebs.svg
	sed -zE -e 's|<metadata.*</script>||; s|<title>[^<]*</title>||g; s|<text [^>]*>This picture[^<]*</text>||' \
		demo/pebs.svg >$(srcdir)/docs/before-after.svg

clean-local: clean-demo
clean-demo:
	rm -rf demo tools
