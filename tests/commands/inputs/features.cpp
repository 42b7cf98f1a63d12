// Makes clang write as much of LLVM's syntax as it can without headers.
struct Shape {
  virtual double area(double) = 0;
  virtual ~Shape() {}
};
struct Square : Shape {
  double side;
  double area(double scale) override { return side * side * scale; }
};
Shape *make() { return new Square; }

struct Point { float x, y; int tags[3]; };
struct __attribute__((packed)) Packed { char c; double d; };
typedef float Four __attribute__((vector_size(16)));

extern "C" {
int printf(const char *, ...);
Point points[4];
thread_local int counter;
extern int optional __attribute__((weak));
int *inside = &points[2].tags[1];

int report(int x, Packed *p) {
  switch (x) {
    case 1: return points[2].tags[1];
    case 5: printf("\"%d\" \\ é\n", x);
    default: return p->d + counter + (&optional ? optional : 0);
  }
}
int also_report(int, Packed *) __attribute__((alias("report")));

Point by_value(Point p) { p.x = __builtin_sqrtf(p.y); return p; }
double _Complex product(double _Complex a, double _Complex b) { return a * b; }
_Float16 half(_Float16 a) { return a + (_Float16)1.5; }
unsigned __int128 wide(unsigned __int128 a, _BitInt(100) b) { return a * a / b; }
Four shuffled(Four a, Four b) { a[1] = b[2]; return __builtin_shufflevector(a, b, 1, 4, -1, 7); }
int checked(int a, int b) { int r; return __builtin_add_overflow(a, b, &r) ? 0 : r; }
int expected(int a) { if (__builtin_expect(a, 0)) counter++; return a; }

int atomics(int *p) {
  int old = __atomic_load_n(p, __ATOMIC_ACQUIRE);
  __atomic_compare_exchange_n(p, &old, 3, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
  return __atomic_fetch_add(p, 1, __ATOMIC_RELEASE);
}

double strict(double a, double b) {
#pragma STDC FENV_ACCESS ON
  return a * b + 1.0;
}

void hinted(float *__restrict a, const float *b, const int *at, int n) {
#pragma clang loop vectorize_width(8) interleave_count(2)
  for (int i = 0; i < n; i++)
    if (b[i] > 0) a[i] = b[at[i]];
}

// These pass through.
long double extended(long double a) { return a * 2.5L; }
int assembly(int x) { asm volatile("" : "+r"(x)); return x; }
int catches(Shape *s) { try { return s->area(1); } catch (int code) { return code; } }
int jumps(int x) { static void *places[] = {&&a, &&b}; goto *places[x]; a: return 1; b: return 2; }
}
