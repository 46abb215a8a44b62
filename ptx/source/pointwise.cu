// The screen and the audit for an enclosure with pointwise programs. src/device/cuda/pointwise.rs adds the programs.
#define POINTWISE true
#define USUAL false
#define NARROW true

#include "evaluate.cu"
#include "screen.cu"
