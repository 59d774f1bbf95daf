"""The parts of a batch job."""
