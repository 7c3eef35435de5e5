"""The parts of accuracy.py, which compares the cycle estimate with the clock."""
