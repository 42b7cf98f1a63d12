"""Kernels of the sort that people bring to Numba: `python benchmarks/suite.py --cases everyday`."""

import math

import numpy as np
from cases import Cases, floats, integers, positive, side

CASES = Cases()
CLOSE = 1e-12


def doubles(random, *shape):
    return floats(random, *shape, dtype=float)


def image(random, size, *channels):
    return integers(random, side(size), side(size), *channels, dtype=np.uint8)


def text(random, size):
    return random.choice(np.frombuffer(b"etaoin shrdlu,ETAOIN\n0123", np.uint8), size)


@CASES.add("geometry", lambda r, n: (doubles(r, side(n), 3),))
def pairwise_distances(points):
    n, dimensions = points.shape
    out = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(dimensions):
                gap = points[i, k] - points[j, k]
                total += gap * gap
            out[i, j] = math.sqrt(total)
    return out


@CASES.add("geometry", lambda r, n: (doubles(r, n // 8), doubles(r, n // 8), doubles(r, 24, 2)))
def points_in_polygon(xs, ys, polygon):
    inside = np.zeros(len(xs), np.bool_)
    for p in range(len(xs)):
        j = len(polygon) - 1
        is_inside = False
        for i in range(len(polygon)):
            xi, yi, xj, yj = polygon[i, 0], polygon[i, 1], polygon[j, 0], polygon[j, 1]
            if (yi > ys[p]) != (yj > ys[p]) and xs[p] < (xj - xi) * (ys[p] - yi) / (yj - yi) + xi:
                is_inside = not is_inside
            j = i
        inside[p] = is_inside
    return inside


@CASES.add("geometry", lambda r, n: (doubles(r, n), doubles(r, n), 0.3, 0.7), CLOSE)
def haversine(latitudes, longitudes, latitude, longitude):
    out = np.empty_like(latitudes)
    for i in range(len(out)):
        a = math.sin((latitudes[i] - latitude) / 2) ** 2
        a += math.cos(latitude) * math.cos(latitudes[i]) * math.sin((longitudes[i] - longitude) / 2) ** 2
        out[i] = 2 * 6371 * math.asin(math.sqrt(min(abs(a), 1.0)))
    return out


@CASES.add("geometry", lambda r, n: (doubles(r, n // 4, 2), doubles(r, 12, 2)))
def nearest_centre(points, centres):
    labels = np.empty(len(points), np.int64)
    for i in range(len(points)):
        best, label = np.inf, -1
        for c in range(len(centres)):
            distance = (points[i, 0] - centres[c, 0]) ** 2 + (points[i, 1] - centres[c, 1]) ** 2
            if distance < best:
                best, label = distance, c
        labels[i] = label
    return labels


@CASES.add("images", lambda r, n: (image(r, n, 3),))
def to_gray(rgb):
    out = np.empty(rgb.shape[:2], np.uint8)
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            out[y, x] = int(0.299 * rgb[y, x, 0] + 0.587 * rgb[y, x, 1] + 0.114 * rgb[y, x, 2])
    return out


@CASES.add("images", lambda r, n: (doubles(r, side(n), side(n)), doubles(r, 5, 5)))
def convolve(picture, weights):
    rows, columns = picture.shape
    r = weights.shape[0] // 2
    out = np.zeros_like(picture)
    for y in range(r, rows - r):
        for x in range(r, columns - r):
            total = 0.0
            for dy in range(-r, r + 1):
                for dx in range(-r, r + 1):
                    total += picture[y + dy, x + dx] * weights[dy + r, dx + r]
            out[y, x] = total
    return out


@CASES.add("images", lambda r, n: (image(r, n),))
def dilate(picture):
    rows, columns = picture.shape
    out = np.empty_like(picture)
    for y in range(rows):
        for x in range(columns):
            brightest = picture[y, x]
            for j in range(max(0, y - 1), min(rows, y + 2)):
                for i in range(max(0, x - 1), min(columns, x + 2)):
                    if picture[j, i] > brightest:
                        brightest = picture[j, i]
            out[y, x] = brightest
    return out


@CASES.add("images", lambda r, n: (image(r, n) & 1,))
def game_of_life(cells):
    rows, columns = cells.shape
    out = np.zeros_like(cells)
    for y in range(rows):
        for x in range(columns):
            alive = 0
            for dy in (-1, 0, 1):
                for dx in (-1, 0, 1):
                    if dy != 0 or dx != 0:
                        alive += int(cells[(y + dy) % rows, (x + dx) % columns])
            if alive == 3 or (alive == 2 and cells[y, x] == 1):
                out[y, x] = 1
    return out


@CASES.add("statistics", lambda r, n: (doubles(r, n), 20))
def rolling_deviation(x, window):
    out = np.full(len(x), np.nan)
    for i in range(window - 1, len(x)):
        mean = 0.0
        for j in range(i - window + 1, i + 1):
            mean += x[j]
        mean /= window
        spread = 0.0
        for j in range(i - window + 1, i + 1):
            spread += (x[j] - mean) ** 2
        out[i] = math.sqrt(spread / window)
    return out


@CASES.add("statistics", lambda r, n: (doubles(r, n // 32, 32),))
def column_means_without_nans(table):
    out = np.empty(table.shape[1])
    for j in range(table.shape[1]):
        total, count = 0.0, 0
        for i in range(table.shape[0]):
            if not np.isnan(table[i, j]):
                total += table[i, j]
                count += 1
        out[j] = total / count if count else np.nan
    return out


@CASES.add("statistics", lambda r, n: (doubles(r, n), -3.0, 3.0, 50))
def binned_counts(x, low, high, bins):
    counts = np.zeros(bins, np.int64)
    for value in x:
        if low <= value < high:
            counts[int((value - low) / (high - low) * bins)] += 1
    return counts


@CASES.add("statistics", lambda r, n: (doubles(r, side(n) * 2), doubles(r, side(n) * 2)))
def concordant_pairs(x, y):
    score = 0
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            product = (x[i] - x[j]) * (y[i] - y[j])
            if product > 0:
                score += 1
            elif product < 0:
                score -= 1
    return score


@CASES.add("finance", lambda r, n: (100 + np.cumsum(doubles(r, n)) / 10,))
def largest_drawdown(prices):
    peak, worst = prices[0], 0.0
    for price in prices:
        if price > peak:
            peak = price
        worst = max(worst, (peak - price) / peak)
    return worst


@CASES.add("finance", lambda r, n: (doubles(r, n), 0.1))
def exponential_average(x, alpha):
    out = np.empty_like(x)
    out[0] = x[0]
    for i in range(1, len(x)):
        out[i] = alpha * x[i] + (1 - alpha) * out[i - 1]
    return out


@CASES.add("finance", lambda r, n: (positive(r, 2 * side(n), dtype=float), positive(r, 2 * side(n), dtype=float)))
def american_option(payoffs, exercise):
    values = payoffs.copy()
    for step in range(len(values) - 1, 0, -1):
        for i in range(step):
            values[i] = max(0.4995 * values[i] + 0.4995 * values[i + 1], exercise[i])
    return values[0]


@CASES.add("simulation", lambda r, n: (doubles(r, n // 2, 2), doubles(r, n // 2, 2), 0.01))
def bounce(positions, velocities, dt):
    for i in range(len(positions)):
        for axis in range(2):
            positions[i, axis] += velocities[i, axis] * dt
            if abs(positions[i, axis]) > 1.0:
                velocities[i, axis] = -velocities[i, axis]


@CASES.add("simulation", lambda r, n: (np.linspace(2.5, 4, n // 16), 200))
def logistic_map(rates, steps):
    out = np.empty_like(rates)
    for i in range(len(rates)):
        x = 0.5
        for _ in range(steps):
            x = rates[i] * x * (1 - x)
        out[i] = x
    return out


@CASES.add("bytes", lambda r, n: (text(r, n),))
def count_words(characters):
    words, was_space = 0, True
    for c in characters:
        is_space = c == 32 or c == 10
        if was_space and not is_space:
            words += 1
        was_space = is_space
    return words


@CASES.add("bytes", lambda r, n: (text(r, n), np.frombuffer(b"eta", np.uint8).copy()))
def count_matches(characters, pattern):
    matches = 0
    for i in range(len(characters) - len(pattern) + 1):
        for k in range(len(pattern)):
            if characters[i + k] != pattern[k]:
                break
        else:
            matches += 1
    return matches


@CASES.add("bytes", lambda r, n: (text(r, n), 13))
def caesar(characters, shift):
    out = characters.copy()
    for i in range(len(out)):
        c = int(out[i])
        if 97 <= c <= 122:
            out[i] = (c - 97 + shift) % 26 + 97
    return out
