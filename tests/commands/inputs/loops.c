// Loops as C programmers write them. Each takes any count from 0 to about 70, and pointers into long arrays.
#include <math.h>
#include <stdint.h>

void saxpy(float *y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}

void add_restrict(int *restrict c, const int *restrict a, const int *restrict b, long n) {
  for (long i = 0; i < n; i++) c[i] = a[i] + b[i];
}

void shift_down(int *a, unsigned n) {
  for (unsigned i = 0; i < n; i++) a[i] = a[i + 3] * 2;
}

void running_sum(int *a, int n) {
  for (int i = 1; i < n; i++) a[i] += a[i - 1];
}

void reverse(short *out, const short *in, int n) {
  for (int i = n - 1; i >= 0; i--) out[n - 1 - i] = in[i];
}

void walk(double *out, const double *in, long n) {
  for (const double *end = in + n; in != end;) *out++ = fabs(*in++) * 0.1;
}

int sum_from(const int *a, int start, int n) {
  for (int i = 0; i < n; i++) start += a[i];
  return start;
}

float ordered_sum(const float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] / 3;
  return sum;
}

int dot16(const int16_t *a, const int16_t *b, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

unsigned distance(const uint8_t *a, const uint8_t *b, int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
  return sum;
}

void mix(int16_t *out, const int16_t *a, const int16_t *b, int n) {
  for (int i = 0; i < n; i++) {
    int v = a[i] * 900 + b[i] * 700;
    out[i] = v > 32767 ? 32767 : v < -32768 ? -32768 : v;
  }
}

void average(uint8_t *out, const uint8_t *a, const uint8_t *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (a[i] + b[i] + 1) >> 1;
}

int least(const int *a, int n) {
  int best = 5;
  for (int i = 0; i < n; i++)
    if (a[i] < best) best = a[i];
  return best;
}

int argmax(const float *a, int n) {
  int at = 0;
  float best = a[0];
  for (int i = 1; i < n; i++)
    if (a[i] > best) best = a[i], at = i;
  return at;
}

int last_positive(const int *a, int n) {
  int found = -1;
  for (int i = 0; i < n; i++)
    if (a[i] > 0) found = i;
  return found;
}

long find(const char *text, long n) {
  for (long i = 0; i < n; i++)
    if (text[i] == 3) return i;
  return -1;
}

void divide_where_possible(int *out, const int *a, const int *b, int n) {
  for (int i = 0; i < n; i++)
    if (b[i]) out[i] = a[i] / b[i];
}

int keep_odd(int *out, const int *a, int n) {
  int kept = 0;
  for (int i = 0; i < n; i++)
    if (a[i] & 1) out[kept++] = a[i];
  return kept;
}

void differences(int *out, const int *a, int n) {
  int previous = 7;
  for (int i = 0; i < n; i++) {
    int current = a[i];
    out[i] = current - previous;
    previous = current;
  }
}

void histogram(int *counts, const uint8_t *a, int n) {
  for (int i = 0; i < n; i++) counts[a[i]]++;
}

void look_up(int *out, const int *a, int n) {
  static const int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
  for (int i = 0; i < n; i++) out[i] = squares[a[i] & 7];
}

void classify(int *a, int n) {
  for (int i = 0; i < n; i++) switch (a[i]) {
      case 0: a[i] = 10; break;
      case 1:
      case 2: a[i] *= 3; break;
      case 3: continue;
      default: a[i] = -1;
    }
}

struct point { float x, y; };

void rotate(struct point *points, int n) {
  for (int i = 0; i < n; i++) {
    struct point p = points[i];
    points[i].x = -p.y;
    points[i].y = p.x;
  }
}

void matrix_vector(float *restrict y, const float *m, const float *x, int rows, int columns) {
  for (int i = 0; i < rows; i++) {
    float sum = 0;
    for (int j = 0; j < columns; j++) sum += m[i * columns + j] * x[j];
    y[i] = sum;
  }
}

void total_in_memory(int *total, const int *a, int n) {
  for (int i = 0; i < n; i++) *total += a[i];
}

void narrow_counter(int *a, int n) {
  uint8_t at = 250;
  for (int i = 0; i < n; i++) a[at++] = i;
}

__attribute__((always_inline)) static inline int clamp(const int *v, int high) {
  return *v < 0 ? 0 : *v > high ? high : *v;
}

void clamp_all(int *a, int high, int n) {
  for (int i = 0; i < n; i++) {
    int v = a[i];
    a[i] = clamp(&v, high);
  }
}

int bit_fields(int a, int b) {
  struct { unsigned low : 3, high : 7; } bits;
  bits.low = a;
  bits.high = b;
  return bits.low + bits.high;
}

int left[100], right[100];

void globals(int n) {
  for (int i = 0; i < n; i++) left[i + 1] = right[i] ^ i;
}
