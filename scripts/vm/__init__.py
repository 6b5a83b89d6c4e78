"""The parts of scripts/check-vm."""
