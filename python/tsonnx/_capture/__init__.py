"""Records eager models on tapes. docs/architecture.md tells how the parts fit together."""
