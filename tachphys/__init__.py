"""Will it stick, slide or fall over? Frictional contact on CUDA, Vulkan and the CPU."""
