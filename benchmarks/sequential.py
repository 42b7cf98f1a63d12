"""Kernels whose loops carry a dependence or chase data: `python benchmarks/suite.py --cases sequential`.

Each does the same work on every call, so a sort works on a copy.
"""

import numpy as np
from cases import Cases, side

CASES = Cases()
TABLES, SORTING, GRAPHS, RECURRENCES, NUMBERS, TEXT, SCATTERED = (
    "tables",
    "sorting",
    "graphs",
    "recurrences",
    "numbers",
    "text",
    "scattered",
)


def letters(random, count, kinds=4):
    return random.integers(0, kinds, count, dtype=np.uint8)


def sparse_rows(random, count):
    indptr = np.concatenate([[0], np.cumsum(random.integers(1, 12, count))])
    return indptr, random.integers(0, count, indptr[-1])


@CASES.add(TABLES, lambda r, n: (letters(r, 4 * side(n)), letters(r, 4 * side(n))))
def edit_distance(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    for i in range(len(a) + 1):
        table[i, 0] = i
    for j in range(len(b) + 1):
        table[0, j] = j
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return table[len(a), len(b)]


@CASES.add(
    TABLES, lambda r, n: (letters(r, side(n)), letters(r, side(n)), np.zeros((side(n) + 1, side(n) + 1), np.int64))
)
def common_subsequence(a, b, table):
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            if a[i - 1] == b[j - 1]:
                table[i, j] = table[i - 1, j - 1] + 1
            else:
                table[i, j] = max(table[i - 1, j], table[i, j - 1])
    return table[-1, -1]


@CASES.add(TABLES, lambda r, n: (r.random(side(n)), r.random(side(n)), np.zeros((side(n), side(n)))))
def time_warping(x, y, cost):
    for i in range(1, len(x)):
        for j in range(1, len(y)):
            cost[i, j] = abs(x[i] - y[j]) + min(cost[i - 1, j], cost[i - 1, j - 1], cost[i, j - 1])
    return cost[-1, -1]


@CASES.add(TABLES, lambda r, n: (np.array([1, 2, 5, 10, 20, 50]), n))
def coin_change(coins, total):
    ways = np.zeros(total + 1, np.int64)
    ways[0] = 1
    for k in range(len(coins)):
        for amount in range(coins[k], total + 1):
            ways[amount] = (ways[amount] + ways[amount - coins[k]]) % 1_000_000_007
    return ways[total]


@CASES.add(SORTING, lambda r, n: (r.random(side(4 * n)),))
def insertion_sort(values):
    a = np.empty_like(values)
    a[:] = values
    for i in range(1, len(a)):
        key = a[i]
        j = i - 1
        while j >= 0 and a[j] > key:
            a[j + 1] = a[j]
            j -= 1
        a[j + 1] = key
    return a


@CASES.add(SORTING, lambda r, n: (r.random(side(4 * n)),))
def bubble_sort(values):
    a = np.empty_like(values)
    a[:] = values
    for i in range(len(a)):
        for j in range(len(a) - 1 - i):
            if a[j] > a[j + 1]:
                a[j], a[j + 1] = a[j + 1], a[j]
    return a


@CASES.add(SORTING, lambda r, n: (r.random(n),))
def quicksort(values):
    a = np.empty_like(values)
    a[:] = values
    stack = np.empty(128, np.int64)
    stack[0], stack[1] = 0, len(a) - 1
    top = 2
    while top > 0:
        top -= 2
        low, high = stack[top], stack[top + 1]
        pivot = a[high]
        i = low
        for j in range(low, high):
            if a[j] < pivot:
                a[i], a[j] = a[j], a[i]
                i += 1
        a[i], a[high] = a[high], a[i]
        if low < i - 1:
            stack[top], stack[top + 1] = low, i - 1
            top += 2
        if i + 1 < high:
            stack[top], stack[top + 1] = i + 1, high
            top += 2
    return a


@CASES.add(SORTING, lambda r, n: (r.random(n),))
def heapify(values):
    a = np.empty_like(values)
    a[:] = values
    n = len(a)
    for start in range(n // 2 - 1, -1, -1):
        root = start
        while 2 * root + 1 < n:
            child = 2 * root + 1
            if child + 1 < n and a[child] < a[child + 1]:
                child += 1
            if a[root] >= a[child]:
                break
            a[root], a[child] = a[child], a[root]
            root = child
    return a


@CASES.add(SORTING, lambda r, n: (np.sort(r.random(n)), np.sort(r.random(n)), np.zeros(2 * n)))
def merge(a, b, out):
    i = j = k = 0
    while i < len(a) and j < len(b):
        if a[i] <= b[j]:
            out[k] = a[i]
            i += 1
        else:
            out[k] = b[j]
            j += 1
        k += 1
    return k


@CASES.add(SORTING, lambda r, n: (np.sort(r.random(n)), r.random(n), np.zeros(n, np.int64)))
def binary_search(a, keys, out):
    for k in range(len(keys)):
        low, high = 0, len(a)
        while low < high:
            middle = (low + high) // 2
            if a[middle] < keys[k]:
                low = middle + 1
            else:
                high = middle
        out[k] = low


@CASES.add(GRAPHS, lambda r, n: (*(rows := sparse_rows(r, n)), r.random(len(rows[1])), r.random(n), np.zeros(n)))
def sparse_product(indptr, indices, data, x, y):
    for row in range(len(y)):
        total = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            total += data[k] * x[indices[k]]
        y[row] = total


@CASES.add(GRAPHS, lambda r, n: (*sparse_rows(r, n), np.zeros(n, np.int64)))
def breadth_first(indptr, indices, depth):
    depth[:] = -1
    queue = np.empty(len(depth), np.int64)
    queue[0] = depth[0] = 0
    head, tail = 0, 1
    while head < tail:
        node = queue[head]
        head += 1
        for k in range(indptr[node], indptr[node + 1]):
            other = indices[k]
            if depth[other] < 0:
                depth[other] = depth[node] + 1
                queue[tail] = other
                tail += 1
    return tail


@CASES.add(GRAPHS, lambda r, n: (r.integers(0, n, (n, 2)), np.zeros(n, np.int64)))
def union_find(edges, parent):
    groups = len(parent)
    for node in range(groups):
        parent[node] = node
    for e in range(len(edges)):
        a, b = edges[e, 0], edges[e, 1]
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        if a != b:
            parent[a] = b
            groups -= 1
    return groups


@CASES.add(RECURRENCES, lambda r, n: (r.random(n), 0.1, np.zeros(n)))
def smoothing(x, alpha, y):
    y[0] = x[0]
    for i in range(1, len(x)):
        y[i] = alpha * x[i] + (1 - alpha) * y[i - 1]


@CASES.add(RECURRENCES, lambda r, n: (r.random(n), r.random(3), np.array([1.0, -0.5, 0.25]), np.zeros(n)))
def biquad(x, b, a, y):
    for i in range(2, len(x)):
        y[i] = b[0] * x[i] + b[1] * x[i - 1] + b[2] * x[i - 2] - a[2] * y[i - 2] - a[1] * y[i - 1]


@CASES.add(RECURRENCES, lambda r, n: (r.random((side(n), side(n))),))
def gauss_seidel(u):
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j + 1] + u[i, j - 1])


@CASES.add(RECURRENCES, lambda r, n: (r.random(n) - 0.5,))
def best_subarray(a):
    best = current = a[0]
    for i in range(1, len(a)):
        current = max(a[i], current + a[i])
        best = max(best, current)
    return best


@CASES.add(RECURRENCES, lambda r, n: (r.random(n), np.zeros(30), np.zeros(n)))
def moving_average(x, ring, out):
    total, slot = 0.0, 0
    for i in range(len(x)):
        total += x[i] - ring[slot]
        ring[slot] = x[i]
        slot = (slot + 1) % len(ring)
        out[i] = total / len(ring)


@CASES.add(NUMBERS, lambda r, n: (42, np.zeros(n, np.int64)))
def congruential(seed, out):
    for i in range(len(out)):
        seed = (1103515245 * seed + 12345) % 2147483648
        out[i] = seed


@CASES.add(NUMBERS, lambda r, n: (n,))
def collatz(limit):
    longest = 0
    for start in range(1, limit):
        n, steps = start, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        longest = max(longest, steps)
    return longest


@CASES.add(NUMBERS, lambda r, n: (n, 1_000_000_007))
def fibonacci(n, modulus):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, (a + b) % modulus
    return a


@CASES.add(NUMBERS, lambda r, n: (*r.integers(1, 10**9, (2, n)), np.zeros(n, np.int64)))
def euclid(a, b, out):
    for i in range(len(a)):
        x, y = a[i], b[i]
        while y != 0:
            x, y = y, x % y
        out[i] = x


@CASES.add(NUMBERS, lambda r, n: (n,))
def digit_sums(limit):
    total = 0
    for i in range(limit):
        while i > 0:
            total += i % 10
            i //= 10
    return total


@CASES.add(NUMBERS, lambda r, n: (n,))
def sieve(n):
    is_prime = np.ones(n + 1, np.bool_)
    count = 0
    for i in range(2, n + 1):
        if is_prime[i]:
            count += 1
            for j in range(i * i, n + 1, i):
                is_prime[j] = False
    return count


@CASES.add(TEXT, lambda r, n: (letters(r, n), letters(r, 5)))
def naive_match(text, pattern):
    found = 0
    for i in range(len(text) - len(pattern) + 1):
        j = 0
        while j < len(pattern) and text[i + j] == pattern[j]:
            j += 1
        if j == len(pattern):
            found += 1
    return found


@CASES.add(TEXT, lambda r, n: (letters(r, n), np.zeros(n, np.int64)))
def prefix_function(text, border):
    k = 0
    for i in range(1, len(text)):
        while k > 0 and text[i] != text[k]:
            k = border[k - 1]
        if text[i] == text[k]:
            k += 1
        border[i] = k


@CASES.add(TEXT, lambda r, n: (letters(r, n, 256), r.integers(0, 2**32, 256)))
def crc32(data, table):
    crc = 0xFFFFFFFF
    for i in range(len(data)):
        crc = table[(crc ^ int(data[i])) & 0xFF] ^ (crc >> 8)
    return crc


@CASES.add(TEXT, lambda r, n: (letters(r, n, 2), np.zeros(n, np.uint8), np.zeros(n, np.int64)))
def run_lengths(a, values, lengths):
    runs, length = 0, 1
    for i in range(1, len(a)):
        if a[i] == a[i - 1]:
            length += 1
        else:
            values[runs], lengths[runs] = a[i - 1], length
            runs += 1
            length = 1
    return runs


@CASES.add(SCATTERED, lambda r, n: (r.random(n), np.zeros(100, np.int64)))
def binned_histogram(x, counts):
    bins = len(counts)
    for i in range(len(x)):
        k = int(x[i] * bins)
        if 0 <= k < bins:
            counts[k] += 1


@CASES.add(SCATTERED, lambda r, n: (r.integers(0, 500, n), r.random(n), np.zeros(500)))
def group_sum(labels, x, sums):
    for i in range(len(labels)):
        sums[labels[i]] += x[i]


@CASES.add(SCATTERED, lambda r, n: (r.random((1000, 3)), r.integers(0, 1000, (n, 2)), np.zeros((1000, 3))))
def springs(position, pairs, force):
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        for axis in range(3):
            pull = position[j, axis] - position[i, axis]
            force[i, axis] += pull
            force[j, axis] -= pull


@CASES.add(SCATTERED, lambda r, n: (r.random(n), r.permutation(n), np.zeros(n)))
def permute(a, order, out):
    for i in range(len(order)):
        out[order[i]] = a[i]


@CASES.add(SCATTERED, lambda r, n: (r.random((side(n), side(n))), np.zeros((side(n), side(n)))))
def column_order(a, b):
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            b[i, j] = 2 * a[i, j] + 1
