"""Runs stages on the CPU from machine code that is made a stage at a time, and kept on disk.

Taichi lowers each stage to LLVM's IR, and llvmlite optimises that. Left to itself, Taichi optimises a whole frame as
one function, looks up its arrays again after every store, and traces it and makes its machine code in each process.
"""
