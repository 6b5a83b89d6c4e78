"""The parts of scripts/check-upgrade."""
