"""What code on any GPU may call. Each back end spells these functions in its own way.

Invocations are launched in workgroups along one axis. A subgroup is the part of a workgroup that runs in lock step.
"""

WORKGROUP_SIZE = 128  # the most that Vulkan guarantees
SHARED_BYTES = 16384  # the most that Vulkan guarantees a workgroup
SHARED = 3  # the address space of a workgroup's own memory

# Vulkan guarantees this many 8-byte slots of push constants. If a kernel has more parameters, the last slot holds the
# address of the remaining ones.
PUSHED_SLOTS = 16

# Each gives an i32.
GROUP = "gpu.group"  # the workgroup's number in its launch
MEMBER = "gpu.member"  # the invocation's number in its workgroup
SUBGROUPS = "gpu.subgroups"  # how many a workgroup has
SUBGROUP = "gpu.subgroup"  # the subgroup's number in its workgroup
LANE = "gpu.lane"  # the invocation's number in its subgroup

SHUFFLE = "gpu.shuffle"  # (i32, i32 distance): the value of the lane whose number is this one's xor `distance`
BARRIER = "gpu.barrier"  # waits for the whole workgroup, and for its stores to shared memory
