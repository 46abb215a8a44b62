// Three polynomials for 2^x on [-0.5, 0.5].
#include <math.h>

static inline float horner(float x, const float *terms, int count) {
  float sum = terms[count - 1];
  for (int k = count - 2; k >= 0; k--) sum = fmaf(sum, x, terms[k]);
  return sum;
}

float taylor5(float x) {
  static const float terms[] = {1, 0.693147182f, 0.240226507f, 0.0555041097f, 0.00961812865f, 0.00133335579f};
  return horner(x, terms, 6);
}

// The least largest relative error, with the constant term held at 1.
float minimax5(float x) {
  static const float terms[] = {1, 0.693147004f, 0.240222424f, 0.0555073358f, 0.00967151299f, 0.00132647273f};
  return horner(x, terms, 6);
}

float minimax6(float x) {
  static const float terms[] = {1, 0.693147182f, 0.240226477f, 0.0555033237f, 0.00961843692f, 0.0013398875f, 0.00015353362f};
  return horner(x, terms, 7);
}
