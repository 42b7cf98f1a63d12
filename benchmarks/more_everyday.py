"""A second batch of everyday kernels: `python benchmarks/suite.py --cases more_everyday`."""

import math

import numpy as np
from cases import Cases, floats, positive, side
from everyday import CLOSE, doubles, image, text

CASES = Cases()


@CASES.add("geometry", lambda r, n: (doubles(r, n // 4, 3), r.integers(0, n // 4, (n // 4, 3))))
def triangle_areas(vertices, faces):
    out = np.empty(len(faces))
    for f in range(len(faces)):
        a, b, c = vertices[faces[f, 0]], vertices[faces[f, 1]], vertices[faces[f, 2]]
        ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
        vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
        out[f] = 0.5 * math.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2)
    return out


@CASES.add("geometry", lambda r, n: (doubles(r, n // 2, 2),))
def bounding_box(points):
    left = right = points[0, 0]
    bottom = top = points[0, 1]
    for x, y in points:
        left, right = min(left, x), max(right, x)
        bottom, top = min(bottom, y), max(top, y)
    return left, right, bottom, top


@CASES.add("geometry", lambda r, n: (doubles(r, n // 2, 2),))
def polygon_area(points):
    area = 0.0
    for i in range(len(points)):
        j = (i + 1) % len(points)
        area += points[i, 0] * points[j, 1] - points[j, 0] * points[i, 1]
    return abs(area) / 2


def _boxes(random, size):
    corners = positive(random, side(size), 2)
    return (np.hstack([corners, corners + positive(random, side(size), 2)]),)


@CASES.add("geometry", _boxes)
def box_overlaps(boxes):
    out = np.zeros((len(boxes), len(boxes)), np.float32)
    for i in range(len(boxes)):
        area = (boxes[i, 2] - boxes[i, 0]) * (boxes[i, 3] - boxes[i, 1])
        for j in range(len(boxes)):
            width = min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0])
            if width > 0:
                height = min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1])
                if height > 0:
                    other = (boxes[j, 2] - boxes[j, 0]) * (boxes[j, 3] - boxes[j, 1])
                    out[i, j] = width * height / (area + other - width * height)
    return out


@CASES.add("images", lambda r, n: (floats(r, side(n), side(n)),))
def sobel(picture):
    out = np.zeros_like(picture)
    for y in range(1, picture.shape[0] - 1):
        for x in range(1, picture.shape[1] - 1):
            gx = picture[y - 1, x + 1] + picture[y + 1, x + 1] - picture[y - 1, x - 1] - picture[y + 1, x - 1]
            gy = picture[y + 1, x - 1] + picture[y + 1, x + 1] - picture[y - 1, x - 1] - picture[y - 1, x + 1]
            out[y, x] = np.sqrt(gx * gx + gy * gy)
    return out


@CASES.add("images", lambda r, n: (image(r, n, 3), 2.2))
def gamma_correct(rgb, gamma):
    out = np.empty_like(rgb)
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            for c in range(3):
                out[y, x, c] = int(255 * (rgb[y, x, c] / 255) ** gamma + 0.5)
    return out


@CASES.add("images", lambda r, n: (image(r, n), image(r, 64)))
def best_match(picture, patch):
    best, best_y, best_x = 1 << 60, 0, 0
    for y in range(picture.shape[0] - patch.shape[0] + 1):
        for x in range(picture.shape[1] - patch.shape[1] + 1):
            error = 0
            for j in range(patch.shape[0]):
                for i in range(patch.shape[1]):
                    gap = np.int64(picture[y + j, x + i]) - np.int64(patch[j, i])
                    error += gap * gap
            if error < best:
                best, best_y, best_x = error, y, x
    return best_y, best_x


@CASES.add("images", lambda r, n: (doubles(r, side(n), side(n)),))
def local_maxima(picture):
    rows, columns = picture.shape
    out = np.zeros((rows, columns), np.bool_)
    for y in range(rows):
        for x in range(columns):
            is_peak = True
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    j, i = y + dy, x + dx
                    if 0 <= j < rows and 0 <= i < columns and picture[j, i] > picture[y, x]:
                        is_peak = False
            out[y, x] = is_peak
    return out


@CASES.add("statistics", lambda r, n: (doubles(r, 4 * side(n)), np.linspace(-3, 3, side(n)), 0.3), CLOSE)
def kernel_density(samples, grid, width):
    out = np.zeros(len(grid))
    for i in range(len(grid)):
        for sample in samples:
            out[i] += math.exp(-0.5 * ((grid[i] - sample) / width) ** 2)
    return out


@CASES.add("statistics", lambda r, n: (doubles(r, n // 40, 40),), CLOSE)
def softmax_rows(x):
    out = np.empty_like(x)
    for i in range(x.shape[0]):
        largest = x[i, 0]
        for j in range(1, x.shape[1]):
            largest = max(largest, x[i, j])
        total = 0.0
        for j in range(x.shape[1]):
            out[i, j] = math.exp(x[i, j] - largest)
            total += out[i, j]
        for j in range(x.shape[1]):
            out[i, j] /= total
    return out


@CASES.add("statistics", lambda r, n: (doubles(r, n),))
def welford(x):
    mean = spread = 0.0
    for i in range(len(x)):
        gap = x[i] - mean
        mean += gap / (i + 1)
        spread += gap * (x[i] - mean)
    return mean, spread


@CASES.add("statistics", lambda r, n: (np.where(doubles(r, n) > 1, np.nan, doubles(r, n)),))
def fill_forward(x):
    out = np.empty_like(x)
    last = 0.0
    for i in range(len(x)):
        if not math.isnan(x[i]):
            last = x[i]
        out[i] = last
    return out


@CASES.add("statistics", lambda r, n: (doubles(r, 3 * side(n)), 2, 0.4))
def similar_templates(x, length, tolerance):
    count = 0
    for i in range(len(x) - length):
        for j in range(i + 1, len(x) - length):
            for k in range(length):
                if abs(x[i + k] - x[j + k]) > tolerance:
                    break
            else:
                count += 1
    return count


@CASES.add("finance", lambda r, n: (doubles(r, n // 32, 32), 0.01, 0.2), CLOSE)
def asian_option(shocks, drift, volatility):
    payoff = 0.0
    for path in range(shocks.shape[0]):
        price, total = 100.0, 0.0
        for step in range(shocks.shape[1]):
            price *= math.exp(drift + volatility * shocks[path, step])
            total += price
        payoff += max(total / shocks.shape[1] - 100.0, 0.0)
    return payoff / shocks.shape[0]


@CASES.add("finance", lambda r, n: (doubles(r, n), doubles(r, n)))
def crossovers(fast, slow):
    signals = np.zeros(len(fast), np.int8)
    for i in range(1, len(fast)):
        if fast[i] > slow[i] and fast[i - 1] <= slow[i - 1]:
            signals[i] = 1
        elif fast[i] < slow[i] and fast[i - 1] >= slow[i - 1]:
            signals[i] = -1
    return signals


@CASES.add("simulation", lambda r, n: (positive(r, n // 8, dtype=float), 0.4), CLOSE)
def solve_kepler(anomalies, eccentricity):
    out = np.empty_like(anomalies)
    for i in range(len(anomalies)):
        angle = anomalies[i]
        for _ in range(50):
            step = (angle - eccentricity * math.sin(angle) - anomalies[i]) / (1 - eccentricity * math.cos(angle))
            angle -= step
            if abs(step) < 1e-10:
                break
        out[i] = angle
    return out


@CASES.add("simulation", lambda r, n: (doubles(r, n // 16), 16))
def wave(initial, steps):
    now, before, after = initial.copy(), initial.copy(), np.zeros_like(initial)
    for _ in range(steps):
        for i in range(1, len(now) - 1):
            after[i] = 2 * now[i] - before[i] + 0.25 * (now[i + 1] - 2 * now[i] + now[i - 1])
        before, now, after = now, after, before
    return now


@CASES.add("simulation", lambda r, n: (2 * (image(r, n) & 1).astype(np.int64) - 1,))
def ising_energy(spins):
    n = len(spins)
    energy = 0
    for i in range(n):
        for j in range(n):
            energy -= spins[i, j] * (spins[(i + 1) % n, j] + spins[i, (j + 1) % n])
    return energy


@CASES.add("bytes", lambda r, n: (r.choice(np.frombuffer(b"ACGT", np.uint8), n),))
def reverse_complement(bases):
    out = np.empty_like(bases)
    for i in range(len(bases)):
        base = bases[len(bases) - 1 - i]
        if base == 65:
            out[i] = 84
        elif base == 84:
            out[i] = 65
        elif base == 67:
            out[i] = 71
        else:
            out[i] = 67
    return out


@CASES.add("bytes", lambda r, n: (text(r, n),))
def adler32(data):
    a, b = 1, 0
    for byte in data:
        a = (a + np.int64(byte)) % 65521
        b = (b + a) % 65521
    return (b << 16) | a


@CASES.add("statistics", lambda r, n: (doubles(r, n // 4), doubles(r, 5), r.random(5) + 0.5), CLOSE)
def mixture_likelihood(x, means, spreads):
    total = 0.0
    for i in range(len(x)):
        density = 0.0
        for k in range(len(means)):
            density += math.exp(-0.5 * ((x[i] - means[k]) / spreads[k]) ** 2) / spreads[k]
        total += math.log(density)
    return total
