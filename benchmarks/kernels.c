/* The loops of kernels.py, without checks. An array is a pointer followed by its extents. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

typedef int64_t n;

/* Python's min and max: the first operand wins a tie, or against a NaN. */
#define MIN(a, b) ((b) < (a) ? (b) : (a))
#define MAX(a, b) ((b) > (a) ? (b) : (a))
#define Q15(v) MIN(MAX(v, -32768), 32767)

void saxpy(float a, float *x, n nx, float *y, n ny) {
  for (n i = 0; i < nx; i++) y[i] = a * x[i] + y[i];
}

float float_sum(float *x, n nx) {
  float total = 0;
  for (n i = 0; i < nx; i++) total += x[i];
  return total;
}

float dot(float *x, n nx, float *y, n ny) {
  float total = 0;
  for (n i = 0; i < nx; i++) total += x[i] * y[i];
  return total;
}

void clamp(float *x, n nx, float low, float high, float *out, n no) {
  for (n i = 0; i < nx; i++) out[i] = MIN(MAX(x[i], low), high);
}

void median_of_three(float *x, n nx, float *out, n no) {
  for (n i = 1; i < nx - 1; i++) {
    float a = x[i - 1], b = x[i], c = x[i + 1];
    out[i] = MAX(MIN(a, b), MIN(MAX(a, b), c));
  }
}

void first_difference(float *x, n nx, float *out, n no) {
  float previous = 0;
  for (n i = 0; i < nx; i++) {
    float value = x[i];
    out[i] = value - previous;
    previous = value;
  }
}

void stencil(float *a, n rows, n w, float *out, n out_rows, n out_w) {
  for (n i = 1; i < rows - 1; i++)
    for (n j = 1; j < w - 1; j++)
      out[i * out_w + j] = 0.25f * (a[(i - 1) * w + j] + a[(i + 1) * w + j] + a[i * w + j - 1] + a[i * w + j + 1]);
}

void blend(uint8_t *a, n na, uint8_t *b, n nb, uint8_t *alpha, n nc, uint8_t *out, n no) {
  for (n i = 0; i < na; i++) out[i] = (a[i] * alpha[i] + b[i] * (255 - alpha[i]) + 128) >> 8;
}

void histogram(uint8_t *x, n nx, int64_t *counts, n nc) {
  for (n i = 0; i < nx; i++) counts[x[i]] += 1;
}

void conditional_store(float *x, n nx, float *out, n no) {
  for (n i = 0; i < nx; i++)
    if (x[i] > 0) out[i] = x[i];
}

typedef struct { float low, high; } pair;

pair min_and_max(float *x, n nx) {
  float low = x[0], high = x[0];
  for (n i = 0; i < nx; i++) {
    low = MIN(low, x[i]);
    high = MAX(high, x[i]);
  }
  return (pair){low, high};
}

n argmax(float *x, n nx) {
  float best = x[0];
  n where = 0;
  for (n i = 0; i < nx; i++)
    if (x[i] > best) best = x[i], where = i;
  return where;
}

n search(int32_t *x, n nx, int32_t wanted) {
  for (n i = 0; i < nx; i++)
    if (x[i] == wanted) return i;
  return -1;
}

n count_above(float *x, n nx, float threshold) {
  n count = 0;
  for (n i = 0; i < nx; i++)
    if (x[i] > threshold) count++;
  return count;
}

void matmul(float *a, n rows, n inner, float *b, n b_rows, n columns, float *c, n c_rows, n c_columns) {
  for (n i = 0; i < rows; i++)
    for (n j = 0; j < columns; j++) {
      float total = 0;
      for (n k = 0; k < inner; k++) total += a[i * inner + k] * b[k * columns + j];
      c[i * c_columns + j] = total;
    }
}

void fir(float *x, n nx, float *taps, n nt, float *out, n no) {
  for (n i = 0; i < no; i++) {
    float total = 0;
    for (n k = 0; k < nt; k++) total += x[i + k] * taps[k];
    out[i] = total;
  }
}

void n_body(float *x, n nx, float *y, n ny, float *z, n nz, float *mass, n nm, float *ax, n nax, float *ay, n nay,
            float *az, n naz) {
  for (n i = 0; i < nx; i++) {
    float fx = 0, fy = 0, fz = 0;
    for (n j = 0; j < nx; j++) {
      float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      float squared = dx * dx + dy * dy + dz * dz + 0.01f;
      float pull = mass[j] / (squared * sqrtf(squared));
      fx += dx * pull, fy += dy * pull, fz += dz * pull;
    }
    ax[i] = fx, ay[i] = fy, az[i] = fz;
  }
}

void mandelbrot(double *xs, n nx, double *ys, n ny, n limit, int32_t *out, n rows, n columns) {
  for (n row = 0; row < ny; row++)
    for (n column = 0; column < nx; column++) {
      double re = 0, im = 0;
      n count = 0;
      for (; count < limit && re * re + im * im <= 4; count++) {
        double next = re * re - im * im + xs[column];
        im = 2 * re * im + ys[row];
        re = next;
      }
      out[row * columns + column] = count;
    }
}

n keep_positive(float *x, n nx, float *out, n no) {
  n kept = 0;
  for (n i = 0; i < nx; i++)
    if (x[i] > 0) out[kept++] = x[i];
  return kept;
}

void prefix_sum(int32_t *x, n nx, int32_t *out, n no) {
  int32_t total = 0;
  for (n i = 0; i < nx; i++) out[i] = total += x[i];
}

void exponential(float *x, n nx, float *out, n no) {
  for (n i = 0; i < nx; i++) out[i] = expf(x[i]);
}

void logarithm(float *x, n nx, float *out, n no) {
  for (n i = 0; i < nx; i++) out[i] = logf(x[i]);
}

void sine(float *x, n nx, float *out, n no) {
  for (n i = 0; i < nx; i++) out[i] = sinf(x[i]);
}

void black_scholes(double *price, n np, double *strike, n ns, double *years, n ny, double rate, double volatility,
                   double *out, n no) {
  for (n i = 0; i < np; i++) {
    double spread = volatility * sqrt(years[i]);
    double d1 = (log(price[i] / strike[i]) + (rate + 0.5 * volatility * volatility) * years[i]) / spread;
    double n1 = 0.5 + 0.5 * erf(d1 * 0.7071067811865476);
    double n2 = 0.5 + 0.5 * erf((d1 - spread) * 0.7071067811865476);
    out[i] = price[i] * n1 - strike[i] * exp(-rate * years[i]) * n2;
  }
}

void q15_fir_32(int16_t *x, n nx, int16_t *taps, n nt, int16_t *out, n no) {
  for (n i = 0; i < no; i++) {
    int32_t total = 0;
    for (n k = 0; k < nt; k++) total += x[i + k] * taps[k];
    out[i] = Q15(total >> 15);
  }
}

void q15_fir_40(int16_t *x, n nx, int16_t *taps, n nt, int16_t *out, n no) {
  for (n i = 0; i < no; i++) {
    int64_t total = 0;
    for (n k = 0; k < nt; k++) total += x[i + k] * taps[k];
    out[i] = Q15(total >> 15);
  }
}

void q15_mixer(int16_t *x, n nx, int16_t *carrier, n nc, int16_t *out, n no) {
  for (n i = 0; i < nx; i++) out[i] = MIN((x[i] * carrier[i] + 16384) >> 15, 32767);
}

void q15_biquad(int16_t *x, n samples, n channels, int16_t *c, n nc, int16_t *out, n rows, n columns) {
  for (n channel = 0; channel < channels; channel++) {
    int32_t x1 = 0, x2 = 0, y1 = 0, y2 = 0;
    for (n i = 0; i < samples; i++) {
      int32_t x0 = x[i * channels + channel];
      int32_t total = c[0] * x0 + c[1] * x1 + c[2] * x2 + c[3] * y1 + c[4] * y2;
      int32_t y0 = Q15(total >> 14);
      out[i * columns + channel] = y0;
      x2 = x1, x1 = x0, y2 = y1, y1 = y0;
    }
  }
}

void cordic(int32_t *angles, n na, int32_t *table, n nt, int32_t *cosines, n nc, int32_t *sines, n ns) {
  for (n i = 0; i < na; i++) {
    int32_t x = 163008219, y = 0, z = angles[i];
    for (n k = 0; k < nt; k++) {
      int32_t dx = y >> k, dy = x >> k;
      if (z >= 0) x -= dx, y += dy, z -= table[k];
      else x += dx, y -= dy, z += table[k];
    }
    cosines[i] = x, sines[i] = y;
  }
}

n absolute_differences(uint8_t *a, n na, uint8_t *b, n nb) {
  n total = 0;
  for (n i = 0; i < na; i++) total += abs(a[i] - b[i]);
  return total;
}
