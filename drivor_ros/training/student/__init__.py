"""Distillation: a network with a smaller encoder learns to give another's registers."""
