"""IR to SPIR-V, for Vulkan and for OpenCL."""
