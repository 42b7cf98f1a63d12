"""Runs SPIR-V on a Vulkan device, and keeps arrays in its memory."""
