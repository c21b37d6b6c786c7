"""Generated from proto/launchgate/v1 by scripts/generate-python."""
