# What each engine is made of. One that is not named here is all in its harness.
#
#   package        Debian's source package, which is unpacked as $(source)
#   files          the engine's sources
#   headers        what must be generated before anything is compiled
#   flags          for the engine and its harness; harness_flags are for the harness alone
#   libraries      what else both builds link

ifeq ($(ENGINE),nanopb)
  package = nanopb
  files = $(wildcard $(source)/pb_*.c) $(generated)/reading.pb.c
  headers = $(generated)/reading.pb.h
  flags = -isystem $(source)
else ifeq ($(ENGINE),protobuf_c)
  package = protobuf-c
  files = $(source)/protobuf-c/protobuf-c.c $(generated)/reading.pb-c.c
  headers = $(generated)/reading.pb-c.h
  flags = -isystem $(source)
else ifeq ($(ENGINE),muparser)
  package = muparser
  files = $(filter-out %DLL.cpp %Int.cpp %Test.cpp,$(wildcard $(source)/src/*.cpp))
  flags = -isystem $(source)/include
  harness_flags = -fno-access-control
else ifeq ($(ENGINE),fmt)
  package = fmtlib
  files = $(source)/src/format.cc
  flags = -isystem $(source)/include
else ifeq ($(ENGINE),pcap)
  # Only the interpreter is built. Debian's library turns each filter into bytecode.
  package = libpcap
  files = $(source)/bpf_filter.c
  flags = -isystem $(source) -DHAVE_SOCKLEN_T
  libraries = -lpcap
else ifeq ($(ENGINE),pcre2)
  package = pcre2
  programs = %_dftables.c %_fuzzsupport.c %_jit_test.c
  included = %_jit_match.c %_jit_misc.c %_printint.c %_ucptables.c
  files = $(filter-out $(programs) $(included),$(wildcard $(source)/src/pcre2_*.c)) $(build)/pcre2_chartables.c
  headers = $(build)/config.h $(build)/pcre2.h
  flags = -isystem $(build) -isystem $(source)/src -DHAVE_CONFIG_H -DHAVE_MEMMOVE -DSUPPORT_JIT -DPCRE2_CODE_UNIT_WIDTH=8
  $(headers) $(build)/pcre2_chartables.c:
	install -D -m 644 $(wildcard $(source)/src/$(@F).generic $(source)/src/$(@F).dist) $@
else ifeq ($(ENGINE),sqlite)
  package = sqlite3
  files = $(build)/sqlite3.c
  headers = $(build)/sqlite3.h
  flags = -isystem $(build)
  $(files) $(headers) &:
	mkdir -p $(build)
	$(MAKE) -s -C $(build) -f $(source)/main.mk TOP=$(source) BCC='$(clang) -w' sqlite3.c > /dev/null
else ifeq ($(ENGINE),matheval)
  package = libmatheval
  files = $(filter-out %g77_interface.c,$(wildcard $(source)/lib/*.c))
  flags = -isystem $(source)/lib -DSTDC_HEADERS -DHAVE_MATH_H -DYY_SKIP_YYWRAP '-Dyywrap()=1'
else ifeq ($(ENGINE),oniguruma)
  package = libonig
  files = $(patsubst %,$(source)/src/%.c,regcomp regenc regerror regexec regparse regsyntax st ascii unicode \
            unicode_fold1_key unicode_fold2_key unicode_fold3_key unicode_unfold_key)
  headers = $(build)/cmake/config.h
  flags = -isystem $(build)/cmake -isystem $(source)/src
  $(headers):
	cmake -S $(source) -B $(@D) -DCMAKE_C_COMPILER=$(clang) > /dev/null
endif

$(generated)/reading.pb.c $(generated)/reading.pb.h &: reading.proto
	@mkdir -p $(@D)
	nanopb_generator.py --quiet -s max_size:16 -D $(@D) $<
$(generated)/reading.pb-c.c $(generated)/reading.pb-c.h &: reading.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(@D) $<

# The lint needs these two.
.PHONY: generate
generate: $(generated)/reading.pb.h $(generated)/reading.pb-c.h
