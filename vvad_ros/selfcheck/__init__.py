"""The GPU proves itself: it must give the CPU's answers on real faces before it is trusted."""
