"""The back end: LLVM vector code that steps a block of agents, one in each lane."""
