"""The parts of sampler.py that each run in a process of their own."""
