# shellcheck shell=bash
# Simulated samples, a few to a file; and the program, and the recordings' starts, that they need.
same=container=pipe,build-ids=mmap,dump=512,no-truth
simulate 60 "intel,$same" "amd,ibs,$same,address" "simd,$same,registers=extended,intr,kernel" \
	"more,long,$same,branches,more-fields" "fixed,ibs-new,$same"
make_symfs symfs
edit --edit no-samples intel intel.start
edit --edit no-samples amd amd.start
python3 -B "${top_srcdir:?}/tests/recordings/sample_seeds.py" seeds intel simd more --amd amd fixed
