"""Kernels that were written after the compiler was last tuned. Once one has guided a change, it moves elsewhere."""

import math

import numpy as np
from cases import Cases, floats, integers, side

CASES = Cases()


def normal(random, *shape):
    return random.standard_normal(shape)


def prices(random, size):
    return 100 * np.exp(np.cumsum(0.01 * normal(random, size)))


@CASES.add("geometry", lambda r, n: (normal(r, n // 4, 2), normal(r, 3, 2)))
def count_in_triangle(points, corners):
    (ax, ay), (bx, by), (cx, cy) = corners[0], corners[1], corners[2]
    area = (by - cy) * (ax - cx) + (cx - bx) * (ay - cy)
    inside = 0
    for i in range(len(points)):
        u = ((by - cy) * (points[i, 0] - cx) + (cx - bx) * (points[i, 1] - cy)) / area
        v = ((cy - ay) * (points[i, 0] - cx) + (ax - cx) * (points[i, 1] - cy)) / area
        if u >= 0 and v >= 0 and u + v <= 1:
            inside += 1
    return inside


@CASES.add("geometry", lambda r, n: (normal(r, n // 64, 2),))
def closest_pair(points):
    best, first, second = np.inf, 0, 0
    for i in range(len(points)):
        for j in range(i):
            distance = (points[i, 0] - points[j, 0]) ** 2 + (points[i, 1] - points[j, 1]) ** 2
            if distance < best:
                best, first, second = distance, i, j
    return best, first, second


@CASES.add("geometry", lambda r, n: (normal(r, n // 4, 3),), 1e-12)
def to_spherical(points):
    out = np.empty_like(points)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        radius = math.sqrt(x * x + y * y + z * z)
        out[i, 0], out[i, 1], out[i, 2] = radius, math.acos(z / radius), math.atan2(y, x)
    return out


@CASES.add("geometry", lambda r, n: (r.random((24, 2)) * side(n), side(n)))
def voronoi(seeds, size):
    owner = np.zeros((size, size), np.int32)
    for y in range(size):
        for x in range(size):
            nearest = 1e30
            for k in range(len(seeds)):
                distance = abs(x - seeds[k, 0]) + abs(y - seeds[k, 1])
                if distance < nearest:
                    nearest = distance
                    owner[y, x] = k
    return owner


@CASES.add("images", lambda r, n: (floats(r, side(n), side(n)),))
def suppress_non_maxima(image):
    out = np.zeros_like(image)
    for y in range(1, image.shape[0] - 1):
        for x in range(1, image.shape[1] - 1):
            value = image[y, x]
            if (
                value > image[y - 1, x]
                and value > image[y + 1, x]
                and value > image[y, x - 1]
                and value > image[y, x + 1]
            ):
                out[y, x] = value
    return out


@CASES.add("images", lambda r, n: (integers(r, side(n), side(n), dtype=np.uint8), 3, 5))
def adaptive_threshold(image, radius, offset):
    height, width = image.shape
    out = np.zeros((height, width), np.uint8)
    for y in range(radius, height - radius):
        for x in range(radius, width - radius):
            total = 0
            for j in range(y - radius, y + radius + 1):
                for i in range(x - radius, x + radius + 1):
                    total += int(image[j, i])
            out[y, x] = 255 if image[y, x] > total / (2 * radius + 1) ** 2 - offset else 0
    return out


@CASES.add("images", lambda r, n: (r.random((side(n), side(n))),))
def seam_costs(energy):
    cost = energy.copy()
    height, width = cost.shape
    for y in range(1, height):
        for x in range(width):
            cost[y, x] += min(cost[y - 1, max(x - 1, 0)], cost[y - 1, x], cost[y - 1, min(x + 1, width - 1)])
    return cost


@CASES.add("images", lambda r, n: (normal(r, side(n), side(n)), 0.8, 2.1), 1e-12)
def hillshade(height, altitude, azimuth):
    out = np.zeros_like(height)
    for y in range(1, height.shape[0] - 1):
        for x in range(1, height.shape[1] - 1):
            dx, dy = height[y, x + 1] - height[y, x - 1], height[y + 1, x] - height[y - 1, x]
            slope, aspect = math.atan(math.sqrt(dx * dx + dy * dy)), math.atan2(dy, -dx)
            light = math.cos(altitude) * math.sin(slope) * math.cos(azimuth - aspect)
            out[y, x] = math.sin(altitude) * math.cos(slope) + light
    return out


@CASES.add("statistics", lambda r, n: (normal(r, n // 32),))
def gini_mean_difference(x):
    total = 0.0
    for i in range(len(x)):
        for j in range(i):
            total += abs(x[i] - x[j])
    return total / len(x) ** 2


@CASES.add("statistics", lambda r, n: (normal(r, n // 4), normal(r, n // 4), 30), 1e-12)
def rolling_correlation(x, y, window):
    out = np.zeros(len(x))
    for i in range(window, len(x)):
        sx = sy = sxx = syy = sxy = 0.0
        for j in range(i - window, i):
            sx += x[j]
            sy += y[j]
            sxx += x[j] * x[j]
            syy += y[j] * y[j]
            sxy += x[j] * y[j]
        out[i] = (window * sxy - sx * sy) / math.sqrt((window * sxx - sx * sx) * (window * syy - sy * sy))
    return out


@CASES.add("statistics", lambda r, n: (normal(r, n // 64, 4),))
def pareto_front(costs):
    is_best = np.ones(len(costs), np.bool_)
    for i in range(len(costs)):
        for j in range(len(costs)):
            no_worse = better = 0
            for k in range(costs.shape[1]):
                no_worse += costs[j, k] <= costs[i, k]
                better += costs[j, k] < costs[i, k]
            if no_worse == costs.shape[1] and better > 0:
                is_best[i] = False
                break
    return is_best


@CASES.add("statistics", lambda r, n: (normal(r, n), 2.0))
def outliers(x, limit):
    found = np.empty(len(x), np.int64)
    count = 0
    for i in range(1, len(x) - 1):
        if abs(x[i] - 0.5 * (x[i - 1] + x[i + 1])) > limit:
            found[count] = i
            count += 1
    return found[:count]


@CASES.add("finance", lambda r, n: (prices(r, n), 10))
def weighted_average(price, window):
    out = np.zeros(len(price))
    for i in range(window - 1, len(price)):
        for k in range(window):
            out[i] += price[i - k] * (window - k)
        out[i] /= window * (window + 1) / 2
    return out


@CASES.add("finance", lambda r, n: (prices(r, n), integers(r, n, dtype=np.int64, low=1, high=1000)))
def on_balance_volume(price, volume):
    out = np.zeros(len(price), np.int64)
    for i in range(1, len(price)):
        if price[i] > price[i - 1]:
            out[i] = out[i - 1] + volume[i]
        elif price[i] < price[i - 1]:
            out[i] = out[i - 1] - volume[i]
        else:
            out[i] = out[i - 1]
    return out


@CASES.add("finance", lambda r, n: (normal(r, n // 64, 64), 100.0, 120.0), 1e-12)
def knock_out_option(shocks, strike, barrier):
    total = 0.0
    for path in range(shocks.shape[0]):
        price, is_alive = 100.0, True
        for step in range(shocks.shape[1]):
            price *= math.exp(0.02 * shocks[path, step] - 0.0002)
            if price >= barrier:
                is_alive = False
                break
        if is_alive:
            total += max(price - strike, 0.0)
    return total / shocks.shape[0]


@CASES.add("simulation", lambda r, n: (r.random(n // 16), 16, 0.01))
def advect(u, steps, dt):
    now, following = u.copy(), np.empty_like(u)
    for _ in range(steps):
        for i in range(len(u)):
            slope = now[i] - now[i - 1] if now[i] > 0.5 else now[(i + 1) % len(u)] - now[i]
            following[i] = now[i] - dt * (now[i] - 0.5) * slope
        now, following = following, now
    return now


@CASES.add("simulation", lambda r, n: (r.random(n // 64) * 3, 200))
def spike_counts(current, steps):
    spikes = np.zeros(len(current), np.int64)
    for cell in range(len(current)):
        voltage = 0.0
        for _ in range(steps):
            voltage += 0.1 * (current[cell] - voltage)
            if voltage > 1.0:
                voltage = 0.0
                spikes[cell] += 1
    return spikes


@CASES.add("simulation", lambda r, n: (integers(r, n // 16, dtype=np.uint8, low=0, high=1), 30, 16))
def automaton(cells, rule, steps):
    history = np.zeros((steps, len(cells)), np.uint8)
    history[0] = cells
    for t in range(1, steps):
        for i in range(1, len(cells) - 1):
            pattern = 4 * int(history[t - 1, i - 1]) + 2 * int(history[t - 1, i]) + int(history[t - 1, i + 1])
            history[t, i] = (rule >> pattern) & 1
    return history


@CASES.add("bytes", lambda r, n: (integers(r, n, dtype=np.uint8, low=9, high=126),))
def strip_and_lower(text):
    out = np.empty_like(text)
    length = 0
    for byte in text:
        if byte > 32:
            out[length] = byte + 32 if 65 <= byte <= 90 else byte
            length += 1
    return out[:length]


@CASES.add("bytes", lambda r, n: (integers(r, n, dtype=np.uint8, low=38, high=43),))
def deepest_nesting(text):
    depth = deepest = 0
    for byte in text:
        if byte == 40:
            depth += 1
            deepest = max(deepest, depth)
        elif byte == 41:
            depth -= 1
    return deepest
