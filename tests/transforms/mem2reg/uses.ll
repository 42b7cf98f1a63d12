declare void @keep(ptr)

define i32 @address_in_a_slot(i32 %x) {
  %slot = alloca i32
  %address = alloca ptr
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %slot), "nonnull"(ptr %address) ]
  store ptr %slot, ptr %address
  %p = load ptr, ptr %address
  store i32 %x, ptr %p
  %v = load i32, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret i32 %v
}

define i32 @address_in_a_slot.expected(i32 %x) {
  ret i32 %x
}

define i32 @escapes() {
  %slot = alloca i32
  call void @keep(ptr %slot)
  %v = load i32, ptr %slot
  ret i32 %v
}

define ptr @holds_its_own_address() {
  %slot = alloca ptr
  store ptr %slot, ptr %slot
  %v = load ptr, ptr %slot
  ret ptr %v
}

define i32 @is_volatile() {
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  %v = load i32, ptr %slot
  ret i32 %v
}

define i16 @has_two_types() {
  %slot = alloca i32
  store i32 1, ptr %slot
  %v = load i16, ptr %slot
  ret i16 %v
}
